"""One optimiser step: as it comes, or on a GPU as a recording that is replayed."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from sufo_core.training.batches import Tokens, longest, send
from sufo_core.training.classifier import Classifier

MAX_GRADIENT_NORM = 1.0
# Libraries set themselves up in the first steps, which a recording cannot hold.
STEPS_BEFORE_RECORDING = 2


class Steps:
    """When memory runs out, a batch is taken in pieces whose gradients add up."""

    def __init__(
        self,
        model: Classifier,
        optimizer: torch.optim.AdamW,
        tokens: Sequence[Tokens],
        truth: np.ndarray,
        batch_size: int,
    ) -> None:
        self._model, self._optimizer = model, optimizer
        self._tokens, self._truth, self._device = tokens, truth, model.device
        self.at_once = batch_size
        self._mixed = self._device.type == "cuda" and torch.cuda.is_bf16_supported(False)

    def take(self, rows: np.ndarray) -> Tensor:
        """Returns the batch's mean loss, still on the device."""
        while True:
            self._optimizer.zero_grad()
            pieces = [rows[at : at + self.at_once] for at in range(0, len(rows), self.at_once)]
            try:
                losses = [self._add_gradient(self._batch(own, len(rows))) for own in pieces]
                break
            except torch.OutOfMemoryError:
                if self.at_once == 1:
                    raise
                self.at_once = math.ceil(self.at_once / 2)
        self._update()
        return torch.stack(losses).sum()

    def _batch(
        self, rows: np.ndarray, among: int, size: int = 0, length: int = 0
    ) -> dict[str, Tensor]:
        """With each row's truth and share of the loss. Rows that fill it up to `size` have none."""
        filled = np.resize(rows, max(size, len(rows)))
        shares = (np.arange(len(filled)) < len(rows)).astype(np.float32) / among
        batch = self._model.batcher.pad([self._tokens[row] for row in filled], self._device, length)
        return batch | {
            "truth": send(self._truth[filled], self._device),
            "shares": send(shares, self._device),
        }

    def _add_gradient(self, batch: dict[str, Tensor]) -> Tensor:
        inputs = dict(batch)
        truth, shares = inputs.pop("truth"), inputs.pop("shares")
        with torch.autocast("cuda", torch.bfloat16, enabled=self._mixed, cache_enabled=False):
            outputs = self._model(inputs).float()
        if truth.is_floating_point():
            losses = (outputs[:, 0] - truth).square()
        else:
            losses = cross_entropy(outputs, truth, reduction="none")
        loss: Tensor = (losses * shares).sum()
        loss.backward()
        return loss.detach()

    def _update(self) -> None:
        torch.nn.utils.clip_grad_norm_(self._model.parameters(), MAX_GRADIENT_NORM)
        self._optimizer.step()


class RecordedSteps(Steps):
    """Python takes longer to launch a step's kernels than a GPU to run them. A replay does not."""

    _taken = 0
    _graph: torch.cuda.CUDAGraph | None = None
    _has_room = True

    def take(self, rows: np.ndarray) -> Tensor:
        if self._has_room:
            try:
                return self._take_in_one_shape(rows)
            except torch.OutOfMemoryError:
                self._has_room, self._graph, self._model.compiled = False, None, False
        return super().take(rows)

    def _take_in_one_shape(self, rows: np.ndarray) -> Tensor:
        if not self._taken:
            self._length, self._stream = longest(self._tokens), torch.cuda.Stream()
        batch = self._batch(rows, len(rows), self.at_once, self._length)
        self._taken += 1
        if self._taken <= STEPS_BEFORE_RECORDING:
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                loss = self._whole_step(batch)
            torch.cuda.synchronize()
            return loss
        if self._graph is None:
            self._graph, self._inputs = torch.cuda.CUDAGraph(), batch
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._loss = self._whole_step(batch)
        for name, tensor in batch.items():
            self._inputs[name].copy_(tensor)
        self._graph.replay()
        return self._loss.clone()

    def _whole_step(self, batch: dict[str, Tensor]) -> Tensor:
        self._optimizer.zero_grad()
        loss = self._add_gradient(batch)
        self._update()
        return loss
