"""The plane of the top two principal components."""

from dataclasses import dataclass

import numpy as np
import scipy

DIRECT_UP_TO = 128  # Above this size, iterating is faster than decomposing.
ROUNDING = 1e-7  # A share of the variance that single precision cannot tell from none.


@dataclass(frozen=True)
class Plane:
    mean: np.ndarray  # (width,)
    axes: np.ndarray  # (width, 2)
    explained: np.ndarray  # (2,) shares of the variance

    def project(self, features: np.ndarray) -> np.ndarray:
        return np.asarray((features - self.mean) @ self.axes, dtype=np.float32)


def fit_plane(features: np.ndarray) -> Plane:
    """From features (reports, width). An axis with no variance is zero."""
    mean = features.mean(axis=0)
    centred = features - mean
    total = float(np.vdot(centred, centred))
    axes, explained = np.zeros((len(mean), 2), dtype=features.dtype), np.zeros(2)
    if total == 0:
        return Plane(mean, axes, explained)
    # Of the two Gram matrices, the smaller has the same leading eigenvalues.
    few_reports = len(centred) < len(mean)
    values, vectors = _top_two_of_gram(centred if few_reports else centred.T)
    for rank, (value, vector) in enumerate(zip(values[::-1], vectors.T[::-1], strict=True)):
        if value > ROUNDING * total:
            axis = centred.T @ vector / np.sqrt(value) if few_reports else vector
            axes[:, rank] = axis * np.sign(axis[np.abs(axis).argmax()])
            explained[rank] = value / total
    return Plane(mean, axes, explained)


def _top_two_of_gram(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues, rising, and eigenvectors of `matrix @ matrix.T`."""
    size = len(matrix)
    if size <= DIRECT_UP_TO:
        return scipy.linalg.eigh(matrix @ matrix.T, subset_by_index=(size - 2, size - 1))
    sparse = scipy.sparse.linalg
    gram = sparse.LinearOperator((size, size), lambda v: matrix @ (v @ matrix), dtype=matrix.dtype)
    return sparse.eigsh(gram, k=2, which="LA", ncv=10, tol=1e-5, rng=0)
