"""Sparsity: how few principal components hold a layer's variance, and its answer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from sufo_core.stats.probing import LinearHead
from sufo_core.stats.scores import accuracy, confusion, macro_f1

Head = Callable[[np.ndarray], np.ndarray]  # features (reports, width) -> logits (reports, labels)


@dataclass(frozen=True)
class Components:
    """A basis of the full width, however few the reports."""

    mean: np.ndarray  # (width,)
    variances: np.ndarray  # rising; no more of them than there are reports
    axes: np.ndarray  # (width, width), a column for each component, in the same order


def principal_components(features: np.ndarray) -> Components:
    """Of features (reports, width)."""
    mean = features.mean(axis=0, dtype=np.float64)
    centred = features - mean
    variances, axes = scipy.linalg.eigh(centred.T @ centred, driver="evd")
    return Components(mean, np.maximum(variances[-len(features) :], 0), axes)


def explained_variance(components: Components) -> pd.DataFrame:
    """Rows (component, explained, cumulative), largest first."""
    variances = components.variances[::-1]
    shares = variances / (variances.sum() or 1)
    return pd.DataFrame(
        {"component": range(1, len(shares) + 1), "explained": shares, "cumulative": shares.cumsum()}
    )


def component_probing(
    train: Components, test: np.ndarray, truth: np.ndarray, head: Head, n_labels: int
) -> pd.DataFrame:
    """Test scores when the head sees the training mean and the bottom k components, for every k."""
    mean, axes = train.mean, train.axes
    coordinates = (test - mean) @ axes
    if isinstance(head, LinearHead):
        predictions = _summing_logits(mean, axes, coordinates, head)
    else:
        predictions = np.stack(list(_summing_features(mean, axes, coordinates, head)))
    counts = confusion(truth, predictions, n_labels)
    return pd.DataFrame(
        {"k": range(1, len(mean) + 1), "macro_f1": macro_f1(counts), "accuracy": accuracy(counts)}
    )


def _summing_logits(
    mean: np.ndarray, axes: np.ndarray, coordinates: np.ndarray, head: LinearHead
) -> np.ndarray:
    """Predictions (k, reports). Each component adds its own term to linear logits."""
    best = np.full(coordinates.shape, -np.inf)
    predictions = np.zeros(coordinates.shape, dtype=int)
    for label, (weights, start) in enumerate(zip(head.weights.T @ axes, head(mean), strict=True)):
        logits = start + (coordinates * weights).cumsum(axis=1)
        np.copyto(predictions, label, where=logits > best)
        np.maximum(best, logits, out=best)
    return predictions.T


def _summing_features(
    mean: np.ndarray, axes: np.ndarray, coordinates: np.ndarray, head: Head
) -> Iterator[np.ndarray]:
    rebuilt = np.tile(mean, (len(coordinates), 1))
    for along, axis in zip(coordinates.T, axes.T, strict=True):
        rebuilt += np.outer(along, axis)
        yield np.asarray(head(rebuilt)).argmax(axis=1)
