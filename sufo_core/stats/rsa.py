"""Representational similarity: how alike two models' layers arrange the same reports."""

import numpy as np
import pandas as pd

from sufo_core.stats.correlation import cosine, pearson, spearman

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
        both = [
            gram_matrix(first[layers[0] - 1, sample]),
            gram_matrix(second[layers[1] - 1, sample]),
        ]
        one, other = map(distances, both)
        correlations = pearson(one, other), spearman(one, other)
        rows.append(
            (step / steps, *layers, *map(float, correlations), float(cosine(*map(np.ravel, both))))
        )
    return pd.DataFrame(rows, columns=["depth", "layer", "other_layer", *MEASURES])


def gram_matrix(features: np.ndarray) -> np.ndarray:
    """Inner products (reports, reports) of centred features (reports, width).

    The cosine of two such matrices is linear CKA.
    """
    centred = features - features.mean(axis=0, dtype=np.float64)
    return np.asarray(centred @ centred.T)


def distances(gram: np.ndarray) -> np.ndarray:
    """The upper triangle of the Euclidean distances, from a Gram matrix (reports, reports)."""
    norms = gram.diagonal()
    squared = (norms[:, None] + norms - 2 * gram)[~np.tri(len(gram), dtype=bool)]
    return np.asarray(np.sqrt(np.maximum(squared, 0)))
