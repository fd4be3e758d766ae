"""One optimiser step, which never waits for a GPU."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from sufo_core.training.batches import Tokens, send
from sufo_core.training.classifier import Classifier

MAX_GRADIENT_NORM = 1.0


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
                losses = [self._add_gradient(piece, len(rows)) for piece in pieces]
                break
            except torch.OutOfMemoryError:
                if self.at_once == 1:
                    raise
                self.at_once = math.ceil(self.at_once / 2)
        torch.nn.utils.clip_grad_norm_(self._model.parameters(), MAX_GRADIENT_NORM)
        self._optimizer.step()
        return torch.stack(losses).sum()

    def _add_gradient(self, rows: np.ndarray, among: int) -> Tensor:
        batch = self._model.batcher.pad([self._tokens[row] for row in rows], self._device)
        truth = send(self._truth[rows], self._device)
        with torch.autocast("cuda", torch.bfloat16, enabled=self._mixed):
            outputs = self._model(batch).float()
        if truth.is_floating_point():
            loss = mse_loss(outputs[:, 0], truth, reduction="sum") / among
        else:
            loss = cross_entropy(outputs, truth, reduction="sum") / among
        loss.backward()
        return loss.detach()
