"""A model's view of the reports at one moment of training, and how good that moment is."""

from dataclasses import dataclass

import numpy as np

from sufo_core.analysis.scores import accuracy, confusion, macro_f1


class DivergedError(Exception):
    """The model's numbers stopped being finite."""


@dataclass(frozen=True)
class Snapshot:
    features: np.ndarray  # (layers, reports, width)
    logits: np.ndarray  # (reports, labels)

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.logits).all() and np.isfinite(self.features).all())


@dataclass(frozen=True)
class Validation:
    step: int
    epoch: float
    train_loss: float
    validation_loss: float
    validation_macro_f1: float
    validation_accuracy: float

    def merit(self, select_by: str) -> tuple[float, float]:
        return getattr(self, f"validation_{select_by}"), -self.validation_loss


def validate(
    logits: np.ndarray, truth: np.ndarray, *, step: int, epoch: float, train_loss: float
) -> Validation:
    counts = confusion(truth, logits.argmax(axis=1), logits.shape[1])
    scores = float(macro_f1(counts)), float(accuracy(counts))
    return Validation(step, epoch, train_loss, cross_entropy(logits, truth), *scores)


def cross_entropy(logits: np.ndarray, truth: np.ndarray) -> float:
    with np.errstate(invalid="ignore"):  # A diverged run's loss is NaN.
        totals = np.logaddexp.reduce(logits.astype(np.float64), axis=1)
        return float((totals - logits[np.arange(len(truth)), truth]).mean())
