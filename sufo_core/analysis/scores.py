"""Classification scores. Labels are indices from 0."""

import numpy as np

BOOTSTRAP_DRAWS = 2000


def confusion(truth: np.ndarray, predicted: np.ndarray, n_labels: int) -> np.ndarray:
    """Counts of shape (recorded label, predicted label)."""
    cells = truth.astype(int) * n_labels + predicted
    return np.bincount(cells, minlength=n_labels**2).reshape(n_labels, n_labels)


def macro_f1(counts: np.ndarray) -> np.ndarray:
    """Of confusion matrices (..., labels, labels), over the labels recorded or predicted."""
    return _macro_f1(np.diagonal(counts, axis1=-2, axis2=-1), counts.sum(-1) + counts.sum(-2))


def macro_f1_interval(
    truth: np.ndarray, predictions: np.ndarray, n_labels: int
) -> tuple[float, float]:
    """95% bootstrap interval, over reports, of the mean macro-F1 of (seeds, reports)."""
    # Reports with the same label and predictions are interchangeable, so draw counts of kinds.
    kinds, sizes = np.unique(np.vstack([truth, predictions]), axis=1, return_counts=True)
    rng = np.random.default_rng(0)
    draws = rng.multinomial(len(truth), sizes / len(truth), size=BOOTSTRAP_DRAWS)
    recorded, *by_seed = np.eye(n_labels)[kinds]
    scores = [_macro_f1(draws @ (recorded * seed), draws @ (recorded + seed)) for seed in by_seed]
    low, high = np.quantile(np.mean(scores, axis=0), [0.025, 0.975])
    return float(low), float(high)


def _macro_f1(right: np.ndarray, recorded_plus_predicted: np.ndarray) -> np.ndarray:
    f1 = 2 * right / np.maximum(recorded_plus_predicted, 1)
    return np.asarray(f1.sum(-1) / (recorded_plus_predicted > 0).sum(-1))


def early_margin(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The recorded label's lead over its best rival, as a mean over the first half of training.

    `logits` is (epochs from 0, reports, labels). Later epochs have memorised wrong labels.
    """
    early = logits[1 : 1 + len(logits) // 2]
    is_recorded = np.arange(logits.shape[-1]) == labels[:, None]
    rival = np.where(is_recorded, -np.inf, early).max(axis=-1)
    return np.asarray((early[:, is_recorded] - rival).mean(axis=0))
