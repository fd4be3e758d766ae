"""Selective prediction: answering only where the answer is likely to be right."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from sufo_core.stats.bootstrap import design_effect

# How often the held-out reports may make a threshold look better than it is.
RISK = 0.1
CALIBRATION_BINS = 10


def accuracy_by_coverage(
    confidence: np.ndarray, is_right: np.ndarray, groups: np.ndarray
) -> pd.DataFrame:
    """A row for each threshold, the strictest first: threshold, coverage, accuracy, at_least.

    All three inputs are (reports,). `at_least` is the one-sided Clopper-Pearson bound of the
    accuracy, from the counts that the reports are worth when those of a group are alike.
    """
    order = np.argsort(-confidence, kind="stable")
    ranked, right = confidence[order], is_right[order].cumsum()
    is_last = np.diff(ranked, append=-np.inf) < 0  # Equal confidences pass or fail together.
    answered, right = np.flatnonzero(is_last) + 1, right[is_last]
    effect = design_effect(is_right - is_right.mean(), groups) if len(ranked) else 1
    bound = betaincinv(np.maximum(right, 1e-9) / effect, (answered - right) / effect + 1, RISK)
    return pd.DataFrame(
        {
            "threshold": ranked[is_last],
            "coverage": answered / len(ranked),
            "accuracy": right / answered,
            "at_least": bound,
        }
    )


def threshold_for(curve: pd.DataFrame, accuracy: float) -> float:
    """The lowest threshold of `accuracy_by_coverage` that is shown to reach it, or infinity."""
    return float(
        np.min(curve["threshold"][curve["at_least"] >= accuracy].to_numpy(), initial=np.inf)
    )


def calibration(confidence: np.ndarray, is_right: np.ndarray) -> pd.DataFrame:
    """Rows (confidence, accuracy, reports), for bins that hold equally many reports."""
    order = np.argsort(confidence, kind="stable")
    bins = np.array_split(order, max(1, min(CALIBRATION_BINS, len(order) // 10)))
    rows = [(confidence[own].mean(), is_right[own].mean(), len(own)) for own in bins if len(own)]
    return pd.DataFrame(rows, columns=["confidence", "accuracy", "reports"])


def conformal_radius(errors: np.ndarray, level: float) -> float:
    """How far a new score may be from its prediction, by split conformal prediction.

    `errors` are the absolute errors on held-out pairs (pairs,). With too few, it is infinite.
    """
    rank = int(np.ceil((len(errors) + 1) * level))
    return float(np.sort(errors)[rank - 1]) if rank <= len(errors) else np.inf
