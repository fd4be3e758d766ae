"""One run: fine-tunes a classifier and hands over every layer's features at every epoch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import get_linear_schedule_with_warmup

from sufo_core.analysis.validation import DivergedError, Snapshot, Validation, validate
from sufo_core.corpus.study_file import Training
from sufo_core.training.batches import Tokens
from sufo_core.training.classifier import Advance, Classifier
from sufo_core.training.optimizer import make_optimizer
from sufo_core.training.pretrained import Pretrained

# A backward and a forward pass cost about three forward passes.
TRAINING_COST = 3


@dataclass(frozen=True)
class Examples:
    tokens: Sequence[Tokens]
    labels: np.ndarray
    splits: np.ndarray
    n_labels: int


def expected_work(settings: Training, splits: np.ndarray) -> int:
    """What the epochs will pass to `advance`, in forward passes of one report."""
    return settings.epochs * (TRAINING_COST * int((splits == "train").sum()) + len(splits))


def _reuse_embedding_gradient(embedding: torch.nn.Embedding) -> None:
    """Add each step's few rows to one kept gradient: allocating it anew is a sixth of a step."""
    embedding.sparse = True
    embedding.weight.grad = torch.zeros_like(embedding.weight)


class FineTuning:
    def __init__(
        self,
        pretrained: Pretrained,
        examples: Examples,
        settings: Training,
        *,
        seed: int,
        device: str,
        advance: Advance,
    ) -> None:
        torch.manual_seed(seed)
        self._rng = np.random.default_rng(seed)
        self._examples, self._settings, self._advance = examples, settings, advance
        self._train = np.flatnonzero(examples.splits == "train")
        self._validation = np.flatnonzero(examples.splits == "validation")
        encoder = pretrained.load_weights(attention_dropout=settings.attention_dropout)
        self.model = Classifier(encoder, pretrained.tokenizer, examples.n_labels).to(device)
        if device == "cpu":
            _reuse_embedding_gradient(encoder.get_input_embeddings())
        self._steps_per_epoch = math.ceil(len(self._train) / settings.batch_size)
        self._optimizer = make_optimizer(self.model, encoder, settings)
        steps = self._steps_per_epoch * settings.epochs
        self._schedule = get_linear_schedule_with_warmup(
            self._optimizer, int(settings.warmup * steps), steps
        )
        self.history: list[Validation] = []
        self._step = 0
        self._losses: list[Tensor] = []
        self._best_weights: dict[str, Tensor] = {}
        self._best_snapshot: Snapshot | None = None

    @property
    def best(self) -> Validation:
        return max(self.history, key=lambda moment: moment.merit(self._settings.select_by))

    def snapshot(self) -> Snapshot:
        """The model's view of every report now."""
        features = self.model.extract(self._examples.tokens, self._advance)
        return Snapshot(features, self.model.logits(features))

    def train_epoch(self) -> Snapshot:
        labels = self._examples.labels[self._train]
        weights = 1 / np.bincount(labels)[labels]
        drawn = self._rng.choice(self._train, len(self._train), p=weights / weights.sum())
        size, every = self._settings.batch_size, self._settings.validate_every
        for start in range(0, len(drawn), size):
            self._take_step(drawn[start : start + size])
            if every and self._step % every == 0 and start + size < len(drawn):
                reports = [self._examples.tokens[row] for row in self._validation.tolist()]
                self._validate(self.model.logits(self.model.extract(reports)))
        snapshot = self.snapshot()
        if not snapshot.is_finite:
            raise DivergedError
        self._validate(snapshot.logits[self._validation], snapshot)
        return snapshot

    def best_snapshot(self) -> Snapshot:
        """The view of the checkpoint that scored best on validation. Ends the training."""
        self.model.load_state_dict(self._best_weights)
        return self._best_snapshot or self.snapshot()

    def best_weights(self) -> bytes:
        """As a safetensors file, for Python to write: a full disk is then an ordinary OSError."""
        return save(self._best_weights)

    def _take_step(self, rows: np.ndarray) -> None:
        self.model.train()
        logits = self.model([self._examples.tokens[row] for row in rows])
        loss = cross_entropy(logits, torch.tensor(self._examples.labels[rows]).to(logits.device))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self._optimizer.step()
        self._optimizer.zero_grad(set_to_none=False)
        self._schedule.step()
        self._step += 1
        self._losses.append(loss.detach())
        self._advance(TRAINING_COST * len(rows))

    def _validate(self, logits: np.ndarray, snapshot: Snapshot | None = None) -> None:
        truth = self._examples.labels[self._validation]
        validation = validate(
            logits,
            truth,
            step=self._step,
            epoch=self._step / self._steps_per_epoch,
            train_loss=float(torch.stack(self._losses).mean()),
        )
        self._losses.clear()
        self.history.append(validation)
        if self.best is validation:
            weights = self.model.state_dict()
            self._best_weights = {
                name: weight.to("cpu", copy=True).contiguous() for name, weight in weights.items()
            }
            self._best_snapshot = snapshot
