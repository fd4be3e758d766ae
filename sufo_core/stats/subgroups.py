"""Scores within subgroups, such as hospitals or years, and whether one is worse beyond noise."""

import numpy as np
import pandas as pd

from sufo_core.stats.bootstrap import ALPHA, design_effect
from sufo_core.stats.raters import shares_differ
from sufo_core.stats.scores import NOISE, WORSE, confusion, macro_f1
from sufo_core.stats.shares import share_interval

COLUMNS = [
    *("subgroup", "reports", "accuracy", "ci_low", "ci_high", "macro_f1"),
    *("others_accuracy", "outcome"),
]
# A smaller subgroup says little, and its value might identify a patient.
FEWEST_GROUPS = 10
SMALLER = "(all smaller subgroups)"


def subgroup_scores(
    truth: np.ndarray,
    predictions: np.ndarray,
    groups: np.ndarray,
    subgroup: np.ndarray,
    *,
    columns: int = 1,
) -> pd.DataFrame:
    """A row for each value of `subgroup`; none if that leaves nothing to compare.

    `predictions` is (seeds, reports) with -1 for no answer, and the rest are (reports,). Each
    subgroup's accuracy meets that of all other reports in Fisher's exact test, on effective
    counts. Bonferroni's rule allows for the subgroups, and for the `columns` that are tried.
    """
    sizes = pd.Series(groups).groupby(subgroup).transform("nunique").to_numpy()
    codes, names = pd.factorize(np.where(sizes >= FEWEST_GROUPS, subgroup, SMALLER), sort=True)
    if len(names) < 2:
        return pd.DataFrame(columns=COLUMNS)
    is_right, n_labels = predictions == truth, max(truth.max(), predictions.max()) + 1
    right, rows = is_right.mean(axis=0), []
    for index, name in enumerate(names):
        own = codes == index
        hits = is_right[:, own, None]
        (accuracy,) = share_interval(hits, np.ones_like(hits), groups[own])
        # Residuals about the common accuracy, so that one patient's many errors count once.
        effects = [design_effect(right[side] - right.mean(), groups[side]) for side in (own, ~own)]
        counts = [(right[side].sum(), side.sum()) for side in (own, ~own)]
        effective = (np.array(counts) / np.array(effects)[:, None]).round().astype(int)
        is_clear = shares_differ(*effective.T.tolist()) < ALPHA / (len(names) * columns)
        others = right[~own].mean()
        f1 = macro_f1(confusion(truth[own], predictions[:, own], n_labels)).mean()
        is_worse = is_clear and accuracy[0] < others and name != SMALLER
        rows.append((name, own.sum(), *accuracy, f1, others, WORSE if is_worse else NOISE))
    return pd.DataFrame(sorted(rows, key=lambda row: row[0] == SMALLER), columns=COLUMNS)
