"""Sparsity: how few principal components hold a layer's variance, and its answer."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from sufo_core.analysis.probing import LinearHead
from sufo_core.analysis.scores import accuracy, confusion, macro_f1

Head = Callable[[np.ndarray], np.ndarray]  # features (reports, width) -> logits (reports, labels)

NUMBERS_AT_ONCE = 2**22


def explained_variance(features: np.ndarray) -> pd.DataFrame:
    """Rows (component, explained, cumulative) of features (reports, width), largest first."""
    variances = _decompose(features)[1][::-1][: len(features)]
    shares = variances / (variances.sum() or 1)
    return pd.DataFrame(
        {"component": range(1, len(shares) + 1), "explained": shares, "cumulative": shares.cumsum()}
    )


def component_probing(
    train: np.ndarray, test: np.ndarray, truth: np.ndarray, head: Head, n_labels: int
) -> pd.DataFrame:
    """Test scores when the head sees the training mean and the bottom k components, for every k."""
    mean, _, axes = _decompose(train)
    coordinates = (test - mean) @ axes
    if isinstance(head, LinearHead):
        predictions = np.concatenate(list(_summing_logits(mean, axes, coordinates, head)))
    else:
        predictions = np.stack(list(_summing_features(mean, axes, coordinates, head)))
    counts = confusion(truth, predictions, n_labels)
    return pd.DataFrame(
        {"k": range(1, len(mean) + 1), "macro_f1": macro_f1(counts), "accuracy": accuracy(counts)}
    )


def _decompose(features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, rising variances and a basis of the full width, however few the reports."""
    mean = features.mean(axis=0, dtype=np.float64)
    centred = features - mean
    variances, axes = eigh(centred.T @ centred, driver="evd")
    return mean, np.maximum(variances, 0), axes


def _summing_logits(
    mean: np.ndarray, axes: np.ndarray, coordinates: np.ndarray, head: LinearHead
) -> Iterator[np.ndarray]:
    """Blocks of predictions (k, reports). Each component adds its own term to linear logits."""
    pulls = axes.T @ head.weights
    logits = head(mean)
    block = max(1, NUMBERS_AT_ONCE // (len(coordinates) * pulls.shape[1]))
    for start in range(0, len(pulls), block):
        terms = coordinates.T[start : start + block, :, None] * pulls[start : start + block, None]
        running = logits + terms.cumsum(axis=0)
        logits = running[-1]
        yield running.argmax(axis=-1)


def _summing_features(
    mean: np.ndarray, axes: np.ndarray, coordinates: np.ndarray, head: Head
) -> Iterator[np.ndarray]:
    rebuilt = np.tile(mean, (len(coordinates), 1))
    for along, axis in zip(coordinates.T, axes.T, strict=True):
        rebuilt += np.outer(along, axis)
        yield np.asarray(head(rebuilt)).argmax(axis=1)
