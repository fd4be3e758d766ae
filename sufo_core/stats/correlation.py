"""Correlations along the last axis. Where either side is constant, they are NaN."""

import numpy as np

from sufo_core.stats.bootstrap import Bootstrap, Estimate


def cosine(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    scale = np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    return np.asarray(np.vecdot(first, second) / np.where(scale > 0, scale, np.nan))


def pearson(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return cosine(_centred(first), _centred(second))


def spearman(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return pearson(ranks(first), ranks(second))


def pearson_estimate(predictions: np.ndarray, gold: np.ndarray, bootstrap: Bootstrap) -> Estimate:
    """The mean Pearson of predictions (seeds, pairs), on the pairs and on each draw.

    A seed whose predictions never vary tells nothing of the gold scores, and counts as 0.
    """
    x, y = _centred(predictions).T, _centred(gold)[:, None]
    pairs = bootstrap.totals(np.ones_like(y))
    mean_x, mean_y, xx, yy, xy = (
        bootstrap.totals(term) / pairs for term in (x, y, x * x, y * y, x * y)
    )
    variances = (xx - mean_x**2) * (yy - mean_y**2)
    spread = np.sqrt(np.where(variances > 1e-12 * xx * yy, variances, np.nan))
    return bootstrap.estimate(np.where(x.any(axis=0), (xy - mean_x * mean_y) / spread, 0))


def ranks(values: np.ndarray) -> np.ndarray:
    """As scipy's rankdata, without its stable sort, which is several times slower."""
    if values.ndim > 1:
        return np.stack([ranks(row) for row in values])
    order = np.argsort(values)
    rising = values[order]
    edges = np.flatnonzero(np.r_[True, rising[1:] != rising[:-1], True])
    found = np.empty(len(values))
    found[order] = np.repeat((edges[:-1] + edges[1:] + 1) / 2, np.diff(edges))
    return found


def _centred(values: np.ndarray) -> np.ndarray:
    # Less its first value, a constant row is exactly zero, which its rounded mean would not give.
    shifted = np.subtract(values, values[..., :1], dtype=np.float64)
    shifted -= shifted.mean(axis=-1, keepdims=True)
    return np.asarray(shifted)
