"""Shares and AUROC with Wilson's 95% interval, on the effective number of reports.

Unlike a bootstrap's, this interval does not shrink to a point when a model is right on all of a
rare label's few reports. With one seed and no groups, it is the textbook one.
"""

import numpy as np
import pandas as pd
import scipy

from sufo_core.stats.bootstrap import ALPHA, NORMAL_QUANTILE
from sufo_core.stats.correlation import ranks


def share_interval(hits: np.ndarray, counted: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Rows (value, low, high) for each of K shares, as a mean over seeds; NaN if none is counted.

    `hits` and `counted` are booleans (seeds, reports, K), and `groups` is (reports,).
    """
    totals = counted.sum(axis=1, keepdims=True)
    weights = counted / np.maximum(totals, 1)
    values = np.where(totals > 0, (hits * weights).sum(axis=1, keepdims=True), np.nan)
    influence = ((hits - np.nan_to_num(values)) * weights).mean(axis=0)
    ever = np.asarray(counted.any(axis=0))
    return _wilson(values[:, 0], influence, ever, groups, totals.mean(axis=0)[0])


def auroc_interval(scores: np.ndarray, is_positive: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Rows (value, low, high) from scores (seeds, reports, K) and booleans (reports, K).

    The variance is DeLong's, summed by group as Obuchowski does.
    """
    values = np.full((len(scores), is_positive.shape[1]), np.nan)
    influence, is_rarer = np.zeros(is_positive.shape), is_positive == (is_positive.mean(0) < 0.5)
    for label in np.flatnonzero(is_rarer.any(axis=0)):
        positive = is_positive[:, label]
        for seed, own in enumerate(scores[..., label]):
            overall = ranks(own)
            beaten = (overall[positive] - ranks(own[positive])) / (~positive).sum()
            beating = 1 - (overall[~positive] - ranks(own[~positive])) / positive.sum()
            values[seed, label] = beaten.mean()
            for rows, placements in ((positive, beaten), (~positive, beating)):
                influence[rows, label] += (placements - beaten.mean()) / rows.sum() / len(scores)
    everyone = np.ones_like(is_positive)
    found = _wilson(values, influence, everyone, groups, np.full(len(is_rarer.T), np.inf))
    perfect = _wilson(values, 0 * influence, is_rarer, groups, is_rarer.sum(axis=0))
    return np.where(np.asarray(influence.any(axis=0))[:, None], found, perfect)


def wilson_interval(share: np.ndarray | float, size: np.ndarray | float) -> np.ndarray:
    """The lower and the upper bound, for a share of so many independent reports."""
    z2_over_n = NORMAL_QUANTILE**2 / size
    centre = (share + z2_over_n / 2) / (1 + z2_over_n)
    reach = np.sqrt(z2_over_n * share * (1 - share) + z2_over_n**2 / 4) / (1 + z2_over_n)
    return np.array([centre - reach, centre + reach]).clip(0, 1)


def _wilson(
    values: np.ndarray,
    influence: np.ndarray,
    counted: np.ndarray,
    groups: np.ndarray,
    most: np.ndarray,
) -> np.ndarray:
    """From values (seeds, K), and each report's `influence` on their mean (reports, K).

    The effective number follows Korn and Graubard, and is at `most` (K,). Where nothing varies,
    it is the number of groups that are `counted` (reports, K).
    """
    codes, seeds = pd.factorize(groups)[0], np.isfinite(values).sum(axis=0)
    value = np.nansum(values, axis=0) / np.where(seeds, seeds, np.nan)
    seed_variance = np.nansum((values - value) ** 2, axis=0) / np.maximum(seeds * (seeds - 1), 1)
    members = scipy.sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    n_groups, by_group = (members @ counted > 0).sum(axis=0), members @ influence
    variance = np.maximum(np.square(by_group).sum(axis=0), np.square(influence).sum(axis=0))
    variance *= (_t(n_groups) / _t(counted.sum(axis=0))) ** 2
    variance += seed_variance * (_t(seeds) / NORMAL_QUANTILE) ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        size = np.where(variance > 1e-20, value * (1 - value) / variance, n_groups)
        bounds = wilson_interval(value, np.minimum(size, np.maximum(most, 1)))
    return np.column_stack([value.clip(0, 1), *bounds])


def _t(count: np.ndarray) -> np.ndarray:
    return np.asarray(scipy.special.stdtrit(np.maximum(count - 1, 1), 1 - ALPHA / 2))
