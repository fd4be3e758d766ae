"""One optimiser step: as it comes, or on a GPU as a recording that is replayed."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from sufo_core.config.training import Training
from sufo_core.tasks import TaskKind
from sufo_core.training.batches import Tokens, longest, padded_length, send
from sufo_core.training.classifier import Classifier
from sufo_core.training.device import is_out_of_memory
from sufo_core.training.matmul import mixed_precision

Batch = dict[str, Tensor]

MAX_GRADIENT_NORM = 1.0


class Steps:
    """When memory runs out, a batch is taken in pieces whose gradients add up."""

    def __init__(
        self,
        model: Classifier,
        optimizer: torch.optim.AdamW,
        tokens: Sequence[Tokens],
        truth: np.ndarray,
        settings: Training,
        kind: TaskKind,
    ) -> None:
        self._model, self._optimizer = model, optimizer
        self._tokens, self._truth, self._device = tokens, truth, model.device
        self._limit, self.at_once = longest(tokens), settings.batch_size
        self._loss, self._smoothing = kind.loss, settings.label_smoothing

    def take(self, rows: np.ndarray) -> Tensor:
        """Returns the batch's mean loss, still on the device."""
        while True:
            self._optimizer.zero_grad()
            pieces = [rows[at : at + self.at_once] for at in range(0, len(rows), self.at_once)]
            try:
                losses = [self._add_gradient(self._batch(own, len(rows))) for own in pieces]
                break
            except RuntimeError as error:
                if self.at_once == 1 or not is_out_of_memory(error):
                    raise
                self.at_once = math.ceil(self.at_once / 2)
        self._update()
        return torch.stack(losses).sum()

    def _batch(self, rows: np.ndarray, among: int, size: int = 0) -> Batch:
        """With each row's truth and share of the loss. Rows that fill it up to `size` have none."""
        filled = np.resize(rows, max(size, len(rows)))
        shares = (np.arange(len(filled)) < len(rows)).astype(np.float32) / among
        reports = [self._tokens[row] for row in filled]
        length = padded_length(longest(reports), self._device, self._limit)
        return self._model.batcher.pad(reports, self._device, length) | {
            "truth": send(self._truth[filled], self._device),
            "shares": send(shares, self._device),
        }

    def _add_gradient(self, batch: Batch) -> Tensor:
        inputs = dict(batch)
        truth, shares = inputs.pop("truth"), inputs.pop("shares")
        with mixed_precision(self._model.encoder):
            outputs = self._model(inputs)
        if self._loss == "mse":
            losses = (outputs[:, 0] - truth).square()
        else:
            losses = cross_entropy(
                outputs, truth, reduction="none", label_smoothing=self._smoothing
            )
        loss: Tensor = (losses * shares).sum()
        loss.backward()
        return loss.detach()

    def _update(self) -> None:
        torch.nn.utils.clip_grad_norm_(self._model.parameters(), MAX_GRADIENT_NORM)
        self._optimizer.step()


class RecordedSteps(Steps):
    """Python takes longer to launch a step's kernels than a GPU to run them. A replay does not."""

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        # By the batch's length: the graph, what it reads, and its loss.
        self.recordings: dict[int, tuple[torch.cuda.CUDAGraph, Batch, Tensor]] = {}
        self._stream, self._pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        self._has_room = True

    def take(self, rows: np.ndarray) -> Tensor:
        if self._has_room:
            try:
                return self._replay(self._batch(rows, len(rows), self.at_once))
            except torch.OutOfMemoryError:
                self._has_room, self.recordings = False, {}
        return super().take(rows)

    def _replay(self, batch: Batch) -> Tensor:
        length = batch["input_ids"].shape[1]
        if length not in self.recordings:
            return self._take_and_record(batch)
        graph, inputs, loss = self.recordings[length]
        for name, tensor in batch.items():
            inputs[name].copy_(tensor)
        graph.replay()
        return loss.clone()

    def _take_and_record(self, batch: Batch) -> Tensor:
        """Libraries set themselves up for a shape on first meeting it, which cannot be recorded."""
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            loss = self._whole_step(batch)
        graph = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(graph, self._pool, self._stream):
                recorded_loss = self._whole_step(batch)
        except torch.OutOfMemoryError:  # The step itself is taken, and must not be again.
            self._has_room, self.recordings = False, {}
        else:
            self.recordings[batch["input_ids"].shape[1]] = graph, batch, recorded_loss
        return loss

    def _whole_step(self, batch: Batch) -> Tensor:
        self._optimizer.zero_grad()
        loss = self._add_gradient(batch)
        self._update()
        self._optimizer.zero_grad()
        return loss
