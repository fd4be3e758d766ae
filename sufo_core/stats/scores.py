"""Classification scores. Labels are indices from 0."""

from dataclasses import dataclass

import numpy as np

from sufo_core.stats.bootstrap import ALPHA, Bootstrap, Estimate

BETTER, WORSE, NOISE = "better", "worse", "within noise"


@dataclass(frozen=True)
class Difference:
    """In macro-F1: one model's less another's."""

    difference: float
    ci_low: float
    ci_high: float
    outcome: str


def confusion(truth: np.ndarray, predicted: np.ndarray, n_labels: int) -> np.ndarray:
    """Counts (..., recorded label, predicted label), from predictions (..., reports).

    A prediction of -1 is no answer. If there is any, they are counted in one more column.
    """
    width = n_labels + int((predicted < 0).any())
    rows = (truth.astype(int) * width + predicted % width).reshape(-1, len(truth))
    counts = [np.bincount(cells, minlength=n_labels * width) for cells in rows]
    return np.reshape(counts, (*predicted.shape[:-1], n_labels, width))


def macro_f1(counts: np.ndarray) -> np.ndarray:
    """Of confusion matrices (..., labels, labels), over the labels recorded or predicted."""
    predicted = counts.sum(-2)[..., : counts.shape[-2]]
    return _macro_f1(np.diagonal(counts, axis1=-2, axis2=-1), counts.sum(-1) + predicted)


def accuracy(counts: np.ndarray) -> np.ndarray:
    return np.asarray(np.trace(counts, axis1=-2, axis2=-1) / counts.sum(axis=(-2, -1)))


def commonest(predictions: np.ndarray) -> np.ndarray:
    """Each report's commonest prediction over (seeds, reports); a tie goes to the first seed."""
    votes = (predictions[:, None] == predictions).sum(axis=1)
    return np.asarray(predictions[votes.argmax(axis=0), np.arange(predictions.shape[1])])


def macro_f1_estimate(
    truth: np.ndarray, predictions: np.ndarray, n_labels: int, bootstrap: Bootstrap
) -> Estimate:
    """The mean macro-F1 of predictions (seeds, reports), on the reports and on each draw."""
    one_hot = np.eye(n_labels + 1, n_labels, dtype=np.uint8)  # The last row is for no answer.
    recorded, predicted = one_hot[truth][:, None], one_hot[predictions.T]
    totals = bootstrap.totals(recorded * predicted), bootstrap.totals(recorded + predicted)
    return bootstrap.estimate(_macro_f1(*totals))


def paired_difference(
    truth: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    n_labels: int,
    groups: np.ndarray | None = None,
    comparisons: int = 1,
) -> Difference:
    """Compare two models' predictions (seeds, reports), as one of `comparisons` comparisons.

    `groups` is (reports,). Without it, each report stands alone.
    """
    bootstrap = Bootstrap(np.arange(len(truth)) if groups is None else groups)
    one, other = (macro_f1_estimate(truth, own, n_labels, bootstrap) for own in (first, second))
    return judge(one - other, differing_groups(first, second, bootstrap.groups), comparisons)


def differing_groups(first: np.ndarray, second: np.ndarray, groups: np.ndarray) -> int:
    """Count the groups in which two models' predictions (seeds, reports) ever differ."""
    return len(set(groups[(first[:, None] != second).any(axis=(0, 1))]))


def judge(difference: Estimate, differing: int, comparisons: int) -> Difference:
    """Say whether a difference that rests on `differing` groups is beyond noise."""
    low, high = difference.interval(comparisons)
    # With too few, even a clean sweep would fail a sign test.
    is_testable = 2 * 0.5**differing <= ALPHA / comparisons
    outcome = BETTER if low > 0 else WORSE if high < 0 else NOISE
    return Difference(difference.value, low, high, outcome if is_testable else NOISE)


def early_margin(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The recorded label's lead over its best rival, as a mean over the first half of training.

    `logits` is (epochs from 0, reports, labels). Later epochs have memorised wrong labels.
    """
    early = logits[1 : 1 + len(logits) // 2]
    is_recorded = np.arange(logits.shape[-1]) == labels[:, None]
    rival = np.where(is_recorded, -np.inf, early).max(axis=-1)
    return np.asarray((early[:, is_recorded] - rival).mean(axis=0))


def _macro_f1(right: np.ndarray, recorded_plus_predicted: np.ndarray) -> np.ndarray:
    f1 = 2 * right / np.maximum(recorded_plus_predicted, 1)
    return np.asarray(f1.sum(-1) / (recorded_plus_predicted > 0).sum(-1))
