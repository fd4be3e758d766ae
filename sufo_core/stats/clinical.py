"""What a clinical paper reports of a classifier: each label against the rest, and calibration."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sufo_core.stats.shares import auroc_interval, share_interval

METRICS = ("sensitivity", "specificity", "ppv", "npv", "f1", "auroc")
COLUMNS = ["label", "reports", "metric", "value", "ci_low", "ci_high"]
PROBABILITY_COLUMNS = ["auroc", "brier", "calibration_error"]
BINS = 10


def label_metrics(
    truth: np.ndarray,
    predictions: np.ndarray,
    names: Sequence[str],
    groups: np.ndarray,
    probabilities: np.ndarray | None = None,
) -> pd.DataFrame:
    """A row for each metric of each label that has reports.

    `truth` and `groups` are (reports,), `predictions` is (seeds, reports) with -1 for no answer,
    and `probabilities` is (seeds, reports, labels). No answer is a miss for the recorded label.
    """
    said = predictions[..., None] == np.arange(len(names))
    has = np.broadcast_to(truth[:, None] == np.arange(len(names)), said.shape)
    # F1 is a rising function of a share: of the reports with or given the label, those with both.
    jaccard = share_interval(said & has, said | has, groups)
    found = {
        "sensitivity": share_interval(said, has, groups),
        "specificity": share_interval(~said, ~has, groups),
        "ppv": share_interval(has, said, groups),
        "npv": share_interval(~has, ~said, groups),
        "f1": 2 * jaccard / (1 + jaccard),
    }
    counts = np.maximum(said.sum(axis=1) + has.sum(axis=1), 1)
    found["f1"][:, 0] = (2 * (said & has).sum(axis=1) / counts).mean(axis=0)
    if probabilities is not None:
        found["auroc"] = auroc_interval(probabilities, has[0], groups)
    rows = [
        (name, reports, metric, *own[index])
        for index, name in enumerate(names)
        if (reports := int(has[0, :, index].sum()))
        for metric, own in found.items()
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def brier_score(truth: np.ndarray, probabilities: np.ndarray) -> float:
    """The mean squared error of probabilities (seeds, reports, labels), summed over the labels."""
    errors = probabilities - np.eye(probabilities.shape[-1])[truth]
    return float(np.square(errors).sum(axis=-1).mean())


def calibration_error(truth: np.ndarray, probabilities: np.ndarray) -> float:
    """The expected gap between confidence and accuracy, in ten equal bins; a mean over seeds."""
    gaps = []
    for own in probabilities:
        confidence = own.max(axis=1)
        bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
        excess = np.bincount(bins, weights=confidence - (own.argmax(axis=1) == truth))
        gaps.append(np.abs(excess).sum() / len(truth))
    return float(np.mean(gaps))
