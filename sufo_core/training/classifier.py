"""An encoder that gives each layer's feature, and one linear layer on the last."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sufo_core.analysis.probing import LinearHead
from sufo_core.training import unpadded
from sufo_core.training.batches import Batcher, Tokens, passes

Advance = Callable[[int], object]


def unwatched(_: int) -> None:
    """For work that no progress bar follows."""


class Features(nn.Module):
    def __init__(self, encoder: Any, tokenizer: Any) -> None:
        super().__init__()
        self.encoder = encoder
        self.batcher = Batcher(tokenizer)
        self.use_fast_path = unpadded.supports(encoder)

    def layer_features(self, reports: Sequence[Tokens]) -> list[Tensor]:
        """One tensor (reports, width) for each encoder layer."""
        batch = self.batcher.pad(reports, self.encoder.device)
        if self.use_fast_path:
            return unpadded.layer_features(self.encoder, batch)
        return self.batcher.features(self.encoder(**batch, output_hidden_states=True).hidden_states)

    @torch.inference_mode()
    def extract(self, reports: Sequence[Tokens], advance: Advance = unwatched) -> np.ndarray:
        """Features (layers, reports, width), without dropout."""
        self.eval()
        config = self.encoder.config
        shape = (config.num_hidden_layers, len(reports), config.hidden_size)
        features = np.empty(shape, dtype=np.float32)
        for rows in passes(reports, self.encoder.device):
            layers = self.layer_features([reports[row] for row in rows])
            features[:, rows] = torch.stack(layers).cpu().numpy()
            advance(len(rows))
        return features


class Classifier(Features):
    def __init__(self, encoder: Any, tokenizer: Any, n_labels: int) -> None:
        super().__init__(encoder, tokenizer)
        self.head = nn.Linear(encoder.config.hidden_size, n_labels)

    def forward(self, reports: Sequence[Tokens]) -> Tensor:
        logits: Tensor = self.head(self.layer_features(reports)[-1])
        return logits

    def linear_head(self) -> LinearHead:
        weight, bias = (part.detach().cpu().numpy().copy() for part in self.head.parameters())
        return LinearHead(weight.T, bias)

    @torch.inference_mode()
    def logits(self, features: np.ndarray) -> np.ndarray:
        logits: Tensor = self.head(torch.tensor(features[-1], device=self.encoder.device))
        return logits.cpu().numpy()
