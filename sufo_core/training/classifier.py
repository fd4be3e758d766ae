"""An encoder that gives each layer's feature, and one linear layer on the last."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sufo_core.stats.probing import LinearHead
from sufo_core.training import fast_path
from sufo_core.training.batches import Batcher, Tokens, longest, padded_length, passes, send

Advance = Callable[[int], object]

SMALLEST_PASS = 1 / 64  # of the usual size, when memory runs short


def unwatched(_: int) -> None:
    """For work that no progress bar follows."""


class Features(nn.Module):
    def __init__(self, encoder: Any, tokenizer: Any) -> None:
        super().__init__()
        self.encoder = encoder
        self.batcher = Batcher(tokenizer)
        self.use_fast_path = fast_path.supports(encoder)
        self.compiled = False
        self._pass_share = 1.0

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def layer_features(self, batch: dict[str, Tensor]) -> list[Tensor]:
        """One tensor (reports, width) for each encoder layer."""
        if self.use_fast_path:
            packed = batch["input_ids"].is_cpu
            return fast_path.layer_features(
                self.encoder, batch, packed=packed, compiled=self.compiled
            )
        return self.batcher.features(self.encoder(**batch, output_hidden_states=True).hidden_states)

    def extract(self, reports: Sequence[Tokens], advance: Advance = unwatched) -> np.ndarray:
        """Features (layers, reports, width), without dropout."""
        while True:
            try:
                return self._extract(reports, advance)
            except torch.OutOfMemoryError:
                if self._pass_share <= SMALLEST_PASS:
                    raise
                self._pass_share /= 2

    @torch.no_grad()
    def _extract(self, reports: Sequence[Tokens], advance: Advance) -> np.ndarray:
        self.eval()
        config, device = self.encoder.config, self.device
        on_gpu = device.type == "cuda"
        shape = (config.num_hidden_layers, len(reports), config.hidden_size)
        # Gathered on the device and fetched once, so that it never waits for the host.
        features = torch.empty(shape, device=device)
        limit = longest(reports)
        # Reports differ little in the lower layers, so this takes float16's finer steps.
        with torch.autocast("cuda", torch.float16, enabled=on_gpu and self.use_fast_path):
            for rows in passes(reports, device, self._pass_share):
                own = [reports[row] for row in rows]
                length = padded_length(longest(own), device, limit)
                layers = torch.stack(self.layer_features(self.batcher.pad(own, device, length)))
                features.index_copy_(1, send(np.array(rows), device), layers.float())
                advance(len(rows))
        return features.cpu().numpy()


class Classifier(Features):
    """With one output, it regresses a score."""

    def __init__(self, encoder: Any, tokenizer: Any, outputs: int) -> None:
        super().__init__(encoder, tokenizer)
        self.head = nn.Linear(encoder.config.hidden_size, outputs)

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        last = self.layer_features(batch)[-1]
        with torch.autocast(last.device.type, enabled=False):
            logits: Tensor = self.head(last.float())
        return logits

    def linear_head(self) -> LinearHead:
        weight, bias = (part.detach().cpu().numpy().copy() for part in self.head.parameters())
        return LinearHead(weight.T, bias)
