"""Reads a sequence classifier that was fine-tuned elsewhere, through its own head."""

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForSequenceClassification

from sufo_core.corpus.outside import output_order
from sufo_core.errors import SufoError
from sufo_core.stats.sparsity import Head
from sufo_core.stats.validation import Snapshot
from sufo_core.training.batches import Batcher, Tokens, passes
from sufo_core.training.classifier import Advance, unwatched
from sufo_core.training.pretrained import Encoder, Pretrained

# From the last hidden states (reports, 1, width) to logits, as each architecture goes.
HEADS: dict[str, Callable[[Any, Tensor], Tensor]] = {
    "distilbert": lambda parts, states: parts.classifier(parts.pre_classifier(states[:, 0]).relu()),
    "modernbert": lambda parts, states: parts.classifier(parts.head(states[:, 0])),
    "xlnet": lambda parts, states: parts.logits_proj(parts.sequence_summary(states)),
    **dict.fromkeys(
        ("bert", "deberta", "deberta-v2"),
        lambda parts, states: parts.classifier(parts.pooler(states)),
    ),
    **dict.fromkeys(
        ("roberta", "xlm-roberta", "camembert", "mpnet", "electra"),
        lambda parts, states: parts.classifier(states),
    ),
}


def label_order(encoder: Encoder, given: Sequence[str], names: Sequence[str]) -> list[int]:
    """Which of the head's outputs stands for each label; `given` overrides their own names."""
    named = [str(name) for _, name in sorted(encoder.config.id2label.items())]
    if given and len(given) != len(named):
        raise SufoError(
            f"Model {encoder.name} has {len(named)} outputs, and `labels` names {len(given)}."
        )
    return output_order(encoder.name, given or named, names)


def load_classifier(checkpoint: Pretrained, device: str) -> Any:
    model, missing = checkpoint.load_as(AutoModelForSequenceClassification)
    checkpoint.require_whole(missing)
    return model.to(device)


class OutsideClassifier:
    def __init__(self, model: Any, tokenizer: Any, order: list[int]) -> None:
        self._model, self._batcher, self._order = model, Batcher(tokenizer), order

    # Not inference mode: what the model caches now may be trained through later.
    @torch.no_grad()
    def snapshot(self, reports: Sequence[Tokens], advance: Advance = unwatched) -> Snapshot:
        model, config = self._model, self._model.config
        shape = (config.num_hidden_layers, len(reports), config.hidden_size)
        features = np.empty(shape, dtype=np.float32)
        logits = np.empty((len(reports), len(self._order)), dtype=np.float32)
        modes = {module: module.training for module in model.modules()}
        model.eval()
        for rows in passes(reports, model.device):
            batch = self._batcher.pad([reports[row] for row in rows], model.device)
            output = model(**batch, output_hidden_states=True, return_dict=True)
            layers = self._batcher.features(output.hidden_states[1:], batch)
            features[:, rows] = torch.stack(layers).float().cpu().numpy()
            logits[rows] = output.logits[:, self._order].float().cpu().numpy()
            advance(len(rows))
        for module, training in modes.items():
            module.training = training
        return Snapshot(features, logits)

    def head(self, snapshot: Snapshot) -> Head | None:
        """The head alone, if the classification token is all that it needs to give these logits."""
        forward = HEADS.get(self._model.config.model_type)
        if forward is None:
            return None
        # Copies, since training may go on.
        model = self._model
        modules = {
            name: part for name, part in model.named_children() if part is not model.base_model
        }
        modules.setdefault("pooler", getattr(model.base_model, "pooler", None))
        parts = torch.nn.ModuleDict(copy.deepcopy(modules)).eval()

        @torch.no_grad()
        def head(features: np.ndarray) -> np.ndarray:
            states = torch.tensor(features[:, None], dtype=model.dtype, device=model.device)
            return np.asarray(forward(parts, states)[:, self._order].float().cpu())

        tolerance = 0.02 * np.abs(snapshot.logits).max()  # Mixed precision rounds coarsely.
        # A subclass or a wrapper may have other parts than its architecture's.
        with suppress(AttributeError, RuntimeError, TypeError, ValueError, IndexError):
            if np.allclose(head(snapshot.features[-1]), snapshot.logits, rtol=0, atol=tolerance):
                return head
        return None
