"""Pools every layer's tokens over each sentence of a pair."""

from collections.abc import Sequence

import numpy as np
import torch

from sufo_core.stats.representations import POOLS
from sufo_core.training.batches import Tokens, passes, stacked
from sufo_core.training.classifier import Features


@torch.no_grad()
def pool_pairs(model: Features, pairs: Sequence[Tokens]) -> np.ndarray:
    """(layers, POOLS, pairs, width). Special tokens part the sentences, not segment ids."""
    model.eval()
    config, batcher = model.encoder.config, model.batcher
    shape = (config.num_hidden_layers, len(POOLS), len(pairs), config.hidden_size)
    pooled = np.empty(shape, dtype=np.float32)
    for rows in passes(pairs, model.device, share=0.5):
        batch = stacked(batcher.pad([pairs[row] for row in rows], model.device))
        states, text = model.token_states(batch), batcher.is_text(batch)
        # Of pairs that are encoded apart, each second text goes back beside its first.
        sides = len(text) // len(rows)
        text = torch.cat(text.chunk(sides), dim=1)
        sentence = (text & ~torch.nn.functional.pad(text, (1, -1))).cumsum(dim=1)
        masks = {"a": text & (sentence == 1), "b": text & (sentence > 1), "all": text}
        for layer, cls in enumerate(batcher.features(states, batch)):
            state = torch.cat(states[layer].chunk(sides), dim=1)
            found = {"cls": torch.stack(cls.chunk(sides)).mean(dim=0)}
            for side, mask in masks.items():
                held = mask[..., None]
                found[f"mean_{side}"] = (state * held).sum(dim=1) / held.sum(dim=1).clamp(min=1)
                highest = state.masked_fill(~held, -torch.inf).amax(dim=1)
                found[f"max_{side}"] = highest.nan_to_num(neginf=0)
            pooled[layer][:, rows] = torch.stack([found[name] for name in POOLS]).cpu().numpy()
    return pooled
