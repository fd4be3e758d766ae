"""Scores as a mean and a spread over seeds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sufo_core.stats.bootstrap import Estimate
from sufo_core.stats.scores import accuracy, macro_f1

SUMMARY_COLUMNS = [
    *("seeds", "test_reports", "macro_f1", "macro_f1_sd", "ci_low", "ci_high"),
    *("accuracy", "accuracy_sd"),
]
NO_ANSWER = "(no answer)"
LABEL_COLUMNS = ["label", "reports", "accuracy", "accuracy_sd"]
CONFUSION_COLUMNS = ["label", "predicted", "reports", "share"]


def summarise(counts: np.ndarray, estimate: Estimate) -> dict[str, float]:
    """SUMMARY_COLUMNS, from confusion matrices (seeds, labels, labels) and their macro-F1."""
    f1, right = pd.Series(macro_f1(counts)), pd.Series(accuracy(counts))
    sizes, interval = (len(counts), int(counts[0].sum())), estimate.interval(lowest=0)
    values = (*sizes, f1.mean(), f1.std(), *interval, right.mean(), right.std())
    return dict(zip(SUMMARY_COLUMNS, values, strict=True))


def label_accuracy(counts: np.ndarray, names: Sequence[str]) -> pd.DataFrame:
    """From confusion matrices (seeds, labels, labels), for the labels that have reports."""
    rows = []
    for index, name in enumerate(names):
        if reports := counts[0, index].sum():
            right = pd.Series(counts[:, index, index] / reports)
            rows.append((name, reports, right.mean(), right.std()))
    return pd.DataFrame(rows, columns=LABEL_COLUMNS)


def confusion_table(counts: np.ndarray, names: Sequence[str]) -> pd.DataFrame:
    """The mean of confusion matrices (seeds, labels, labels), and each cell's share of its row."""
    mean = counts.mean(axis=0)
    rows = [
        (names[recorded], [*names, NO_ANSWER][predicted], reports, reports / mean[recorded].sum())
        for (recorded, predicted), reports in np.ndenumerate(mean)
        if mean[recorded].any()
    ]
    return pd.DataFrame(rows, columns=CONFUSION_COLUMNS)


def over_seeds(table: pd.DataFrame, keys: list[str], value: str) -> pd.DataFrame:
    """For each of `keys`: the mean `value` of the seeds, and the lowest and highest.

    A seed counts as the mean of its folds.
    """
    by_seed = table.groupby([*keys, "seed"], sort=False)[value].mean().astype(float)
    spread = by_seed.groupby(keys, sort=False).agg(["mean", "min", "max"])
    return spread.set_axis([value, "lowest_seed", "highest_seed"], axis=1).reset_index()
