"""One run: fine-tunes a classifier and hands over every layer's features at every epoch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import get_linear_schedule_with_warmup

from sufo_core.analysis.scores import confusion, macro_f1
from sufo_core.corpus.study_file import Training
from sufo_core.training.classifier import Classifier
from sufo_core.training.pretrained import Pretrained, Tokens

# A backward and a forward pass cost about three forward passes.
TRAINING_COST = 3
# Wider encoders need smaller steps: 1e-4 at width 384, 5e-5 at 768.
LEARNING_RATE_TIMES_WIDTH = 0.0384
MAX_DEFAULT_LEARNING_RATE = 3e-4


class DivergedError(Exception):
    """The model's numbers stopped being finite."""


@dataclass(frozen=True)
class Examples:
    tokens: Sequence[Tokens]
    labels: np.ndarray
    splits: np.ndarray
    n_labels: int


@dataclass(frozen=True)
class Snapshot:
    features: np.ndarray  # (layers, reports, width)
    logits: np.ndarray  # (reports, labels)


@dataclass(frozen=True)
class Validation:
    step: int
    epoch: float
    train_loss: float
    validation_loss: float
    validation_macro_f1: float

    @property
    def merit(self) -> tuple[float, float]:
        return self.validation_macro_f1, -self.validation_loss


def expected_work(settings: Training, splits: np.ndarray) -> int:
    """What a run will pass to `advance`, in forward passes of one report."""
    training = TRAINING_COST * int((splits == "train").sum())
    return settings.epochs * (training + len(splits)) + len(splits)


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
        advance: Callable[[int], object],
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
        self.learning_rate: float = settings.learning_rate or min(
            LEARNING_RATE_TIMES_WIDTH / encoder.config.hidden_size, MAX_DEFAULT_LEARNING_RATE
        )
        self._steps_per_epoch = math.ceil(len(self._train) / settings.batch_size)
        self._optimizer = self._make_optimizer()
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
        return max(self.history, key=lambda validation: validation.merit)

    def snapshot(self, features: np.ndarray | None = None) -> Snapshot:
        """The model's view of every report now. Known `features` spare the forward passes."""
        if features is None:
            features = self.model.extract(self._examples.tokens, self._advance)
        else:
            self._advance(features.shape[1])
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
                self._validate(self.model.logits(self.model.extract(reports, lambda _: None)))
        snapshot = self.snapshot()
        if not np.isfinite(snapshot.logits).all():
            raise DivergedError
        self._validate(snapshot.logits[self._validation], snapshot)
        return snapshot

    def best_snapshot(self) -> Snapshot:
        """The view of the checkpoint that scored best on validation. Ends the training."""
        self.model.load_state_dict(self._best_weights)
        return self._best_snapshot or self.snapshot()

    def save_best_weights(self, path: Path) -> None:
        # Written by Python, so that a full disk is an ordinary OSError.
        path.write_bytes(save(self._best_weights))

    def _make_optimizer(self) -> torch.optim.AdamW:
        parameters = list(self.model.parameters())
        matrices = [parameter for parameter in parameters if parameter.ndim > 1]
        biases_and_norms = [parameter for parameter in parameters if parameter.ndim <= 1]
        groups: list[dict[str, Any]] = [
            {"params": matrices},
            {"params": biases_and_norms, "weight_decay": 0.0},
        ]
        return torch.optim.AdamW(
            groups,
            lr=self.learning_rate,
            eps=self._settings.epsilon,
            weight_decay=self._settings.weight_decay,
            fused=True,
        )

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
        counts = confusion(truth, logits.argmax(axis=1), self._examples.n_labels)
        validation = Validation(
            step=self._step,
            epoch=self._step / self._steps_per_epoch,
            train_loss=float(torch.stack(self._losses).mean()),
            validation_loss=float(cross_entropy(torch.tensor(logits), torch.tensor(truth))),
            validation_macro_f1=float(macro_f1(counts)),
        )
        self._losses.clear()
        self.history.append(validation)
        if self.best is validation:
            weights = self.model.state_dict()
            self._best_weights = {
                name: weight.to("cpu", copy=True).contiguous() for name, weight in weights.items()
            }
            self._best_snapshot = snapshot
