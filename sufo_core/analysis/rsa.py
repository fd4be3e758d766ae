"""Representational similarity: how alike two models' layers arrange the same reports."""

import numpy as np
import pandas as pd

MAX_REPORTS = 1000
MEASURES = ["pearson", "spearman", "cka"]


def layer_similarity(first: np.ndarray, second: np.ndarray) -> pd.DataFrame:
    """Rows (depth, layer, other_layer, pearson, spearman, cka) from two (layers, reports, width).

    Each layer of the shallower model meets the other's layer at the nearest relative depth.
    """
    sample = np.random.default_rng(0).permutation(first.shape[1])[:MAX_REPORTS]
    steps = min(len(first), len(second))
    rows = []
    for step in range(1, steps + 1):
        layers = [round(step * len(model) / steps) for model in (first, second)]
        products = [
            _products(first[layers[0] - 1, sample]),
            _products(second[layers[1] - 1, sample]),
        ]
        one, other = map(_distances, products)
        correlations = _pearson(one, other), _pearson(_ranks(one), _ranks(other))
        rows.append((step / steps, *layers, *correlations, _cosine(*products)))
    return pd.DataFrame(rows, columns=["depth", "layer", "other_layer", *MEASURES])


def _products(features: np.ndarray) -> np.ndarray:
    """Of the centred features with themselves. The cosine of two such matrices is linear CKA."""
    centred = features - features.mean(axis=0, dtype=np.float64)
    return np.asarray(centred @ centred.T)


def _distances(products: np.ndarray) -> np.ndarray:
    """The upper triangle of the Euclidean distances."""
    norms = products.diagonal()
    squared = (norms[:, None] + norms - 2 * products)[~np.tri(len(products), dtype=bool)]
    return np.asarray(np.sqrt(np.maximum(squared, 0)))


def _ranks(values: np.ndarray) -> np.ndarray:
    """As scipy's rankdata, without its stable sort, which is several times slower."""
    _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((ties.cumsum() - (ties - 1) / 2)[places])


def _pearson(first: np.ndarray, second: np.ndarray) -> float:
    return _cosine(first - first.mean(), second - second.mean())


def _cosine(first: np.ndarray, second: np.ndarray) -> float:
    scale = np.linalg.norm(first) * np.linalg.norm(second)
    return float(np.vdot(first, second) / scale) if scale else float("nan")
