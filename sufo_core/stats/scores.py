"""Classification scores. Labels are indices from 0."""

from dataclasses import dataclass

import numpy as np

BOOTSTRAP_DRAWS = 2000
# With fewer, even a clean sweep happens by chance more than one time in twenty.
MIN_DIFFERING_REPORTS = 6
BETTER, WORSE, NOISE = "better", "worse", "within noise"


@dataclass(frozen=True)
class Difference:
    """In macro-F1: one model's less another's."""

    difference: float
    ci_low: float
    ci_high: float
    outcome: str


def confusion(truth: np.ndarray, predicted: np.ndarray, n_labels: int) -> np.ndarray:
    """Counts (..., recorded label, predicted label), from predictions (..., reports)."""
    rows = (truth.astype(int) * n_labels + predicted).reshape(-1, len(truth))
    counts = [np.bincount(cells, minlength=n_labels**2) for cells in rows]
    return np.reshape(counts, (*predicted.shape[:-1], n_labels, n_labels))


def macro_f1(counts: np.ndarray) -> np.ndarray:
    """Of confusion matrices (..., labels, labels), over the labels recorded or predicted."""
    return _macro_f1(np.diagonal(counts, axis1=-2, axis2=-1), counts.sum(-1) + counts.sum(-2))


def accuracy(counts: np.ndarray) -> np.ndarray:
    return np.asarray(np.trace(counts, axis1=-2, axis2=-1) / counts.sum(axis=(-2, -1)))


def commonest(predictions: np.ndarray) -> np.ndarray:
    """Each report's commonest prediction over (seeds, reports); a tie goes to the first seed."""
    votes = (predictions[:, None] == predictions).sum(axis=1)
    return np.asarray(predictions[votes.argmax(axis=0), np.arange(predictions.shape[1])])


def macro_f1_interval(
    truth: np.ndarray, predictions: np.ndarray, n_labels: int
) -> tuple[float, float]:
    """95% bootstrap interval of the mean macro-F1 of (seeds, reports)."""
    return _middle(_bootstrap(truth, [predictions], n_labels)[0])


def paired_difference(
    truth: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    n_labels: int,
    groups: np.ndarray | None = None,
    comparisons: int = 1,
) -> Difference:
    """Between two models' predictions (seeds, reports), with both scored on the same draws."""
    scores = [macro_f1(confusion(truth, one, n_labels)).mean() for one in (first, second)]
    low, high = _middle(np.subtract(*_bootstrap(truth, [first, second], n_labels)))
    differing = (first[:, None] != second).any(axis=(0, 1)).sum()
    is_clear = differing >= MIN_DIFFERING_REPORTS and not low <= 0 <= high
    outcome = NOISE if not is_clear else BETTER if low > 0 else WORSE
    return Difference(float(scores[0] - scores[1]), low, high, outcome)


def early_margin(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The recorded label's lead over its best rival, as a mean over the first half of training.

    `logits` is (epochs from 0, reports, labels). Later epochs have memorised wrong labels.
    """
    early = logits[1 : 1 + len(logits) // 2]
    is_recorded = np.arange(logits.shape[-1]) == labels[:, None]
    rival = np.where(is_recorded, -np.inf, early).max(axis=-1)
    return np.asarray((early[:, is_recorded] - rival).mean(axis=0))


def _bootstrap(truth: np.ndarray, models: list[np.ndarray], n_labels: int) -> list[np.ndarray]:
    """Each model's mean macro-F1 on shared draws of the reports, and its own of its seeds."""
    # Reports with the same label and predictions are interchangeable, so draw counts of kinds.
    kinds, sizes = np.unique(np.vstack([truth, *models]), axis=1, return_counts=True)
    rng = np.random.default_rng(0)
    draws = rng.multinomial(len(truth), sizes / len(truth), size=BOOTSTRAP_DRAWS).astype(float)
    recorded, *by_seed = np.eye(n_labels)[kinds]
    scores = [_macro_f1(draws @ (recorded * seed), draws @ (recorded + seed)) for seed in by_seed]
    means = []
    for own in np.split(np.array(scores), np.cumsum([len(model) for model in models])[:-1]):
        seeds = rng.integers(len(own), size=own.shape)
        means.append(np.take_along_axis(own, seeds, axis=0).mean(axis=0))
    return means


def _middle(draws: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(low), float(high)


def _macro_f1(right: np.ndarray, recorded_plus_predicted: np.ndarray) -> np.ndarray:
    f1 = 2 * right / np.maximum(recorded_plus_predicted, 1)
    return np.asarray(f1.sum(-1) / (recorded_plus_predicted > 0).sum(-1))
