"""The plane of the top two principal components."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh


@dataclass(frozen=True)
class Plane:
    mean: np.ndarray  # (width,)
    axes: np.ndarray  # (width, 2)
    explained: np.ndarray  # (2,) shares of the variance

    def project(self, features: np.ndarray) -> np.ndarray:
        return np.asarray((features - self.mean) @ self.axes, dtype=np.float32)


def fit_plane(features: np.ndarray) -> Plane:
    """From features (reports, width). An axis with no variance is zero."""
    mean = features.mean(axis=0, dtype=np.float64)
    centred = features - mean
    few_reports = len(centred) < centred.shape[1]
    # The smaller of the two products has the same leading eigenvalues.
    product = centred @ centred.T if few_reports else centred.T @ centred
    size, total = len(product), float(np.trace(product))
    values, vectors = eigh(product, subset_by_index=(max(size - 2, 0), size - 1))
    axes, explained = np.zeros((len(mean), 2)), np.zeros(2)
    for rank, (value, vector) in enumerate(zip(values[::-1], vectors.T[::-1], strict=True)):
        if value > 1e-12 * total:
            axis = centred.T @ vector / np.sqrt(value) if few_reports else vector
            axes[:, rank] = axis * np.sign(axis[np.abs(axis).argmax()])
            explained[rank] = value / total
    return Plane(mean, axes, explained)
