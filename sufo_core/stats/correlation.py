"""Correlations along the last axis. Where either side is constant, they are NaN."""

import numpy as np

BOOTSTRAP_DRAWS, DRAWS_AT_ONCE = 1000, 50


def cosine(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    scale = np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    return np.asarray(np.vecdot(first, second) / np.where(scale > 0, scale, np.nan))


def pearson(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return cosine(_centred(first), _centred(second))


def spearman(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return pearson(ranks(first), ranks(second))


def with_interval(predictions: np.ndarray, gold: np.ndarray) -> tuple[float, float, float]:
    """The mean Pearson of (seeds, pairs), and its 95% interval over draws of pairs and seeds."""
    rng, one, other = np.random.default_rng(0), _centred(predictions), _centred(gold)
    drawn = []
    for _ in range(BOOTSTRAP_DRAWS // DRAWS_AT_ONCE):
        rows = rng.integers(len(gold), size=(DRAWS_AT_ONCE, len(gold)))
        shares = np.stack([np.bincount(own, minlength=len(gold)) for own in rows]) / len(gold)
        mean, gold_mean = shares @ one.T, shares @ other[:, None]
        variances = (shares @ one.T**2 - mean**2) * (shares @ other[:, None] ** 2 - gold_mean**2)
        spread = np.sqrt(np.where(variances > 1e-24, variances, np.nan))
        by_seed = (shares @ (one * other).T - mean * gold_mean) / spread
        seeds = rng.integers(len(one), size=by_seed.shape)
        drawn.append(np.take_along_axis(by_seed, seeds, axis=1).mean(axis=1))
    finite = (found := np.concatenate(drawn))[np.isfinite(found)]
    low, high = np.quantile(finite, [0.025, 0.975]) if len(finite) else (np.nan, np.nan)
    return float(pearson(predictions, gold).mean()), float(low), float(high)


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
