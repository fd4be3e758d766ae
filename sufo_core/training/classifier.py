"""An encoder that gives each layer's feature, and one linear layer on the last."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from sufo_core.stats.probing import LinearHead
from sufo_core.training import fast_path
from sufo_core.training.batches import SECOND, Batcher, Tokens, longest, padded_length, passes, send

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
        """One tensor (reports, width) for each encoder layer.

        Of a pair whose texts are encoded apart, it is the product of their mean states at unit
        length, scaled by the root of the width. So its sum is in proportion to their cosine.
        """
        if SECOND + "input_ids" in batch:
            both, states = self._encode_apart(batch)
            mask, scale = both["attention_mask"][..., None], states[0].shape[-1] ** 0.5
            means = (normalize((state.float() * mask).sum(dim=1)) for state in states)
            return [scale * torch.mul(*mean.chunk(2)) for mean in means]
        if self.use_fast_path:
            packed = batch["input_ids"].is_cpu
            return fast_path.layer_features(
                self.encoder, batch, packed=packed, compiled=self.compiled
            )
        return [state[:, self.batcher.cls_column] for state in self.token_states(batch)[1]]

    def token_states(self, batch: dict[str, Tensor]) -> tuple[dict[str, Tensor], list[Tensor]]:
        """The batch with each pair in one row, and each layer's states (reports, tokens, width)."""
        if SECOND + "input_ids" not in batch:
            return batch, list(self.encoder(**batch, output_hidden_states=True).hidden_states[1:])
        both, states = self._encode_apart(batch)
        joined = {key: torch.cat(own.chunk(2), dim=1) for key, own in both.items()}
        return joined, [torch.cat(state.chunk(2), dim=1) for state in states]

    def _encode_apart(self, batch: dict[str, Tensor]) -> tuple[dict[str, Tensor], list[Tensor]]:
        """With the second texts in rows below the first."""
        keys = (key for key in batch if not key.startswith(SECOND))
        return self.token_states(
            {key: torch.cat([batch[key], batch[SECOND + key]]) for key in keys}
        )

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

    @torch.no_grad()
    def outputs(self, features: np.ndarray) -> np.ndarray:
        """The head's (reports, outputs), from the last layer's features (reports, width)."""
        return np.asarray(self.head(torch.tensor(features, device=self.device)).cpu().numpy())

    @torch.no_grad()
    def set_head(self, head: LinearHead) -> None:
        self.head.weight.copy_(torch.tensor(head.weights.T))
        self.head.bias.copy_(torch.tensor(head.bias))

    def linear_head(self) -> LinearHead:
        weight, bias = (part.detach().cpu().numpy().copy() for part in self.head.parameters())
        return LinearHead(weight.T, bias)
