"""A model's view of the reports at one moment of training, and how good that moment is."""

from dataclasses import dataclass

import numpy as np

from sufo_core.stats.correlation import pearson
from sufo_core.stats.scores import accuracy, confusion, macro_f1


class DivergedError(Exception):
    """The model's numbers stopped being finite."""


@dataclass(frozen=True)
class Snapshot:
    features: np.ndarray  # (layers, reports, width)
    logits: np.ndarray  # (reports, labels); for a score, the prediction (reports, 1)

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.logits).all() and np.isfinite(self.features).all())


@dataclass(frozen=True)
class Validation:
    step: int
    epoch: float
    train_loss: float
    validation_loss: float
    validation_macro_f1: float | None = None
    validation_accuracy: float | None = None
    validation_pearson: float | None = None

    def merit(self, select_by: str) -> tuple[float, float]:
        """A score is judged by Pearson, whatever `select_by` says."""
        if self.validation_pearson is not None:
            return self.validation_pearson, -self.validation_loss
        return getattr(self, f"validation_{select_by}"), -self.validation_loss


def validate(
    logits: np.ndarray, truth: np.ndarray, *, step: int, epoch: float, train_loss: float
) -> Validation:
    """Score logits (reports, outputs) against label indices, or scores as floats (reports,)."""
    if truth.dtype.kind == "f":
        error = float(np.square(logits[:, 0] - truth).mean())
        agreement = float(np.nan_to_num(pearson(logits[:, 0], truth)))
        return Validation(step, epoch, train_loss, error, validation_pearson=agreement)
    counts = confusion(truth, logits.argmax(axis=1), logits.shape[1])
    scores = float(macro_f1(counts)), float(accuracy(counts))
    return Validation(step, epoch, train_loss, cross_entropy(logits, truth), *scores)


def cross_entropy(logits: np.ndarray, truth: np.ndarray) -> float:
    with np.errstate(invalid="ignore"):  # A diverged run's loss is NaN.
        totals = np.logaddexp.reduce(logits.astype(np.float64), axis=1)
        return float((totals - logits[np.arange(len(truth)), truth]).mean())
