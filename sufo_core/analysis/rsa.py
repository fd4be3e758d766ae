"""Representational similarity: how far fine-tuning moved each layer."""

import numpy as np
import pandas as pd

MAX_REPORTS = 1000


def layer_similarity(before: np.ndarray, after: np.ndarray) -> pd.DataFrame:
    """Rows (layer, pearson, spearman) from two sets of features (layers, reports, width)."""
    sample = np.random.default_rng(0).permutation(before.shape[1])[:MAX_REPORTS]
    rows = []
    for layer, pair in enumerate(zip(before, after, strict=True), start=1):
        old, new = (_distances(features[sample]) for features in pair)
        rows.append((layer, _pearson(old, new), _pearson(_ranks(old), _ranks(new))))
    return pd.DataFrame(rows, columns=["layer", "pearson", "spearman"])


def _distances(features: np.ndarray) -> np.ndarray:
    """The upper triangle of the Euclidean distances, from one matrix product."""
    centred = features - features.mean(axis=0, dtype=np.float64)
    products = centred @ centred.T
    norms = products.diagonal()
    squared = (norms[:, None] + norms - 2 * products)[~np.tri(len(features), dtype=bool)]
    return np.asarray(np.sqrt(np.maximum(squared, 0)))


def _ranks(values: np.ndarray) -> np.ndarray:
    """As scipy's rankdata, without its stable sort, which is several times slower."""
    _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((ties.cumsum() - (ties - 1) / 2)[places])


def _pearson(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.mean(), second - second.mean()
    scale = np.linalg.norm(first) * np.linalg.norm(second)
    return float(first @ second / scale) if scale else float("nan")
