"""Supervised probing: how well a linear classifier reads the labels from frozen features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from sufo_core.stats.scores import accuracy, confusion, macro_f1
from sufo_core.stats.threads import in_threads

PENALTIES = (10.0, 1.0, 0.1, 0.01, 0.001)
COLUMNS = ["layer", "penalty", "macro_f1", "accuracy"]
TYPICAL_CURVATURE = 0.03  # Of the loss. A guess that sets the speed, not the answer.
ABSENT = -1e4  # The logit of a label that no training report carries.


@dataclass(frozen=True)
class LinearHead:
    weights: np.ndarray  # (width, labels)
    bias: np.ndarray  # (labels,)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(features @ self.weights + self.bias)


def probe_layers(
    features: np.ndarray, labels: np.ndarray, splits: np.ndarray, n_labels: int
) -> pd.DataFrame:
    """Test scores of a probe on each layer of (layers, reports, width)."""
    test = splits == "test"

    def score(layer: int) -> tuple[int, float, float, float]:
        penalty, head = fit_probe(features[layer], labels, splits, n_labels)
        counts = confusion(labels[test], head(features[layer, test]).argmax(axis=1), n_labels)
        return layer + 1, penalty, float(macro_f1(counts)), float(accuracy(counts))

    return pd.DataFrame(in_threads(score, range(len(features))), columns=COLUMNS)


def fit_probe(
    features: np.ndarray, labels: np.ndarray, splits: np.ndarray, n_labels: int
) -> tuple[float, LinearHead]:
    """Fitted on train, with the penalty that does best on validation; of equals, the strongest."""
    train, validation = splits == "train", splits == "validation"
    held_out = features[validation].astype(np.float64)
    heads = logistic_path(features[train], labels[train], n_labels, PENALTIES)
    fits = []
    for penalty, head in zip(PENALTIES, heads, strict=True):
        merit = macro_f1(confusion(labels[validation], head(held_out).argmax(axis=1), n_labels))
        fits.append((float(merit), penalty, head))
        if merit == 1:
            break
    return max(fits, key=lambda fit: fit[0])[1:]


def logistic_path(
    features: np.ndarray, labels: np.ndarray, n_labels: int, penalties: Sequence[float]
) -> Iterator[LinearHead]:
    """Logistic regression on standardised features, with all labels weighing the same.

    Transformer features are so correlated that a plain solver crawls. On their principal
    axes, each scaled by its curvature, it takes a few steps, and one decomposition serves
    every penalty.
    """
    mean = features.mean(axis=0, dtype=np.float64)
    standard = np.asarray(features - mean.astype(features.dtype), dtype=np.float32)
    spread = np.sqrt(np.einsum("ij,ij->j", standard, standard) / len(labels))
    spread[spread == 0] = 1
    standard /= spread
    axes = _principal_axes(standard)
    coordinates = np.column_stack([standard @ axes, np.ones(len(labels), dtype=np.float32)])
    curvature = TYPICAL_CURVATURE * np.square(coordinates).mean(axis=0)

    present, targets, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    report_weights = 1 / (len(present) * sizes[targets])
    solution = np.zeros((len(present), coordinates.shape[1]))
    for penalty in penalties:
        shrink = np.append(np.full(axes.shape[1], penalty), 0)  # The bias goes free.
        scale = 1 / np.sqrt(curvature + shrink)
        solution = _solve(coordinates, targets, report_weights, shrink, scale, solution)
        weights, bias = np.zeros((len(mean), n_labels)), np.full(n_labels, ABSENT)
        weights[:, present] = axes @ solution[:, :-1].T / spread[:, None]
        bias[present] = solution[:, -1] - mean @ weights[:, present]
        yield LinearHead(weights, bias)


def _principal_axes(centred: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span the rows. Unlike scipy's, numpy's eigh lets threads run."""
    if len(centred) >= centred.shape[1]:
        return np.asarray(np.linalg.eigh(centred.T @ centred)[1])
    # Dividing by small eigenvalues takes double precision.
    exact = centred.astype(np.float64)
    values, vectors = np.linalg.eigh(exact @ exact.T)
    kept = values > 1e-10 * values[-1]
    return np.asarray(exact.T @ (vectors[:, kept] / np.sqrt(values[kept])), dtype=np.float32)


def _solve(
    coordinates: np.ndarray,
    targets: np.ndarray,
    report_weights: np.ndarray,
    shrink: np.ndarray,
    scale: np.ndarray,
    start: np.ndarray,
) -> np.ndarray:
    recorded = targets, np.arange(len(targets))

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(start.shape) * scale
        # For so few labels, a vector at a time is twice as fast as one matrix product.
        logits = np.matvec(coordinates, weights.astype(np.float32)).astype(float)
        logits -= logits.max(axis=0)
        probabilities = np.exp(logits)
        total = probabilities.sum(axis=0)
        loss = report_weights @ (np.log(total) - logits[recorded]) + (shrink * weights**2).sum() / 2
        probabilities /= total
        probabilities[recorded] -= 1
        residuals = (probabilities * report_weights).astype(np.float32)
        gradient = np.vecmat(residuals, coordinates) + shrink * weights
        return float(loss), (gradient * scale).ravel()

    found = scipy.optimize.minimize(
        loss_and_gradient,
        (start / scale).ravel(),
        jac=True,
        method="L-BFGS-B",
        options={"gtol": 1e-4, "ftol": 0, "maxiter": 500},
    )
    return np.asarray(found.x.reshape(start.shape) * scale)
