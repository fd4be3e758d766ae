"""An encoder that gives each layer's feature, and one linear layer on the last."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, normalize

from sufo_core.stats.probing import LinearHead
from sufo_core.training import fast_path
from sufo_core.training.batches import (
    SECOND,
    Batcher,
    Tokens,
    longest,
    padded_length,
    passes,
    send,
    stacked,
)
from sufo_core.training.device import is_out_of_memory
from sufo_core.training.matmul import mixed_precision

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
            means = map(normalize, self._token_sums(stacked(batch)))
            return [mean.shape[1] ** 0.5 * torch.mul(*mean.chunk(2)) for mean in means]
        if self.use_fast_path:
            packed = batch["input_ids"].is_cpu
            return fast_path.layer_features(
                self.encoder, batch, packed=packed, compiled=self.compiled
            )
        return self.batcher.features(self.token_states(batch), batch)

    def _token_sums(self, batch: dict[str, Tensor]) -> list[Tensor]:
        if self.use_fast_path and batch["input_ids"].is_cpu:
            return fast_path.token_sums(self.encoder, batch)
        mask = batch["attention_mask"][..., None]
        return [(state.float() * mask).sum(dim=1) for state in self.token_states(batch)]

    def token_states(self, batch: dict[str, Tensor]) -> list[Tensor]:
        """One tensor (reports, tokens, width) for each encoder layer."""
        if self.encoder.config.model_type == "longformer":
            # Without this, its classification token sees only the start of a report.
            is_first = torch.zeros_like(batch["attention_mask"])
            is_first[:, 0] = 1
            batch = batch | {"global_attention_mask": is_first}
        return list(self.encoder(**batch, output_hidden_states=True).hidden_states[1:])

    def extract(
        self, reports: Sequence[Tokens], advance: Advance = unwatched, *, exact: bool = True
    ) -> np.ndarray:
        """Features (layers, reports, width), without dropout.

        Unless `exact`, a CPU that has bfloat16 uses it. That adds noise of a few percent of the
        features' spread, which a plot does not show, but which can tip a close answer.
        """
        is_mixed = not exact and self.device.type == "cpu"
        while True:
            try:
                with mixed_precision(self.encoder) if is_mixed else nullcontext():
                    return self._extract(reports, advance)
            except RuntimeError as error:
                if self._pass_share <= SMALLEST_PASS or not is_out_of_memory(error):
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
    """With one output, it regresses a score. With `pooler`, BERT's own comes before the head."""

    def __init__(self, encoder: Any, tokenizer: Any, outputs: int, *, pooler: bool = False) -> None:
        super().__init__(encoder, tokenizer)
        self.head = nn.Linear(encoder.config.hidden_size, outputs)
        self.has_pooler = pooler

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        last = self.layer_features(batch)[-1]
        with torch.autocast(last.device.type, enabled=False):
            return self._logits(last.float(), self.training)

    @torch.no_grad()
    def outputs(self, features: np.ndarray) -> np.ndarray:
        """The head's (reports, outputs), from the last layer's features (reports, width)."""
        last = torch.tensor(features, dtype=torch.float32, device=self.device)
        return np.asarray(self._logits(last, training=False).cpu().numpy())

    def _logits(self, last: Tensor, training: bool) -> Tensor:
        if self.has_pooler:
            pooled = self.encoder.pooler.dense(last).tanh()
            last = dropout(pooled, self.encoder.config.hidden_dropout_prob, training)
        logits: Tensor = self.head(last)
        return logits

    @torch.no_grad()
    def set_head(self, head: LinearHead) -> None:
        self.head.weight.copy_(torch.tensor(head.weights.T))
        self.head.bias.copy_(torch.tensor(head.bias))

    def linear_head(self) -> LinearHead:
        weight, bias = (part.detach().cpu().numpy().copy() for part in self.head.parameters())
        return LinearHead(weight.T, bias)
