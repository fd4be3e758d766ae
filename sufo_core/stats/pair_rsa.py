"""RSA against gold scores: of each representation alone, and of their best weighted sum."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import scipy  # Its parts load on first use, so that reading results waits for none.

from sufo_core.stats.correlation import pearson, ranks, spearman
from sufo_core.stats.decoding import assign_folds, shuffled
from sufo_core.stats.representations import REPRESENTATIONS, representations
from sufo_core.stats.rsa import distances, gram_matrix
from sufo_core.stats.threads import in_threads

ALL_LAYERS = SURFACE_LAYER = 0
GOLD, FITTED = "gold", "fitted"
HEATMAP_PAIRS = 80
ROUNDING = 1e-10  # a share that cannot be told from none
COLUMNS = {
    "pair_rsa": ["layer", "depth", "representation", "spearman", "shuffled"],
    "reweighted_rsa": ["within_layer", "spearman", "shuffled"],
    "rsa_weights": ["within_layer", "layer", "representation", "weight"],
    "matrices": ["matrix", "layer", "cells"],
}


@dataclass(frozen=True)
class Fit:
    weights: np.ndarray  # for matrices of unit root mean square, fitted to all the cells
    spearman: np.ndarray  # of the held-out cells, for each target


def dissimilarities(vectors: np.ndarray) -> np.ndarray:
    """The upper triangle for (pairs, width), or for one number a pair."""
    if vectors.size > len(vectors):
        return distances(gram_matrix(vectors))
    # Exact, so that equal differences stay tied.
    first, second = np.triu_indices(len(vectors), 1)
    return np.asarray(np.abs(vectors.ravel()[first] - vectors.ravel()[second]))


class Reweighting:
    """Non-negative least squares from matrices (matrices, cells) to targets (targets, cells).

    Folds split the pairs. Cells are summed once by the folds of their two pairs, and every
    fit, on any of the matrices, is then a problem of the size of its weights.
    """

    def __init__(self, matrices: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> None:
        first, second = (folds[side] for side in np.triu_indices(len(folds), 1))
        low, high, count = np.minimum(first, second), np.maximum(first, second), folds.max() + 1
        self._count = len(matrices)
        self._whole = np.zeros((len(matrices) + len(targets),) * 2)
        self._touching = np.zeros((count, *self._whole.shape))
        self._held: list[np.ndarray] = []
        for one, other in combinations_with_replacement(range(count), 2):
            cells = np.flatnonzero((low == one) & (high == other))
            block = np.vstack([matrices.take(cells, 1), targets.take(cells, 1)], dtype=float)
            self._whole += (sums := block @ block.T)
            self._touching[list({one, other})] += sums
            if one == other:
                self._held.append(block)
        self.scale = np.sqrt(self._whole.diagonal()[: self._count] / matrices.shape[1])
        self._is_empty = self.scale <= ROUNDING * self.scale.max()
        self.scale[self._is_empty] = 1

    def fit(self, chosen: np.ndarray) -> Fit:
        predicted = [
            self._weights(self._whole - touching, chosen) / self.scale[chosen] @ held[chosen]
            for touching, held in zip(self._touching, self._held, strict=True)
        ]
        truth = np.hstack([held[self._count :] for held in self._held])
        return Fit(self._weights(self._whole, chosen)[0], spearman(np.hstack(predicted), truth))

    def _weights(self, sums: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Solve for each target (targets, chosen), from the inner products over some cells."""
        weights = np.zeros((len(sums) - self._count, len(chosen)))
        is_used = self._is_informative(sums, chosen)
        if not is_used.any():
            return weights
        used = chosen[is_used]
        scale = self.scale[used]
        gram = sums[np.ix_(used, used)] / scale / scale[:, None]
        values, vectors = scipy.linalg.eigh(gram, driver="evd")
        kept = values > 1e-13 * values[-1]
        root, axes = np.sqrt(values[kept]), vectors[:, kept].T
        factor = root[:, None] * axes
        for own, moments in zip(weights, sums[self._count :, used] / scale, strict=True):
            own[is_used] = scipy.optimize.nnls(factor, axes @ moments / root, maxiter=10**5)[0]
        return weights

    def _is_informative(self, sums: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """False for a matrix that is empty on these cells, or a multiple of an earlier one.

        Left in, its rounding errors would be a free direction for the solver to fit with.
        """
        squares = sums.diagonal()[chosen]
        varies = ~self._is_empty[chosen] & (squares > ROUNDING * self._whole.diagonal()[chosen])
        norms = np.sqrt(np.where(varies, squares, np.inf))
        cosines = sums[np.ix_(chosen, chosen)] / norms / norms[:, None]
        return np.asarray(varies & ~np.triu(cosines > 1 - ROUNDING, 1).any(axis=0))


def pair_rsa(
    pooled: np.ndarray, scores: np.ndarray, surface: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """The tables of COLUMNS, from (layers, POOLS, pairs, width) and a column a surface feature."""
    layers = range(1, len(pooled) + 1)
    names = pd.DataFrame(
        [(layer, name) for layer in layers for name in REPRESENTATIONS]
        + [(SURFACE_LAYER, name) for name in surface.columns],
        columns=["layer", "representation"],
    )
    targets = np.stack([dissimilarities(scores), dissimilarities(shuffled(scores))]).round(9)
    matrices = np.empty((len(names), targets.shape[1]), dtype=np.float32)
    target_ranks = ranks(targets)

    def measure(layer: int) -> np.ndarray:
        own = matrices[(layer - 1) * len(REPRESENTATIONS) :][: len(REPRESENTATIONS)]
        own[:] = list(map(dissimilarities, representations(pooled[layer - 1]).values()))
        return np.array([pearson(ranks(matrix), target_ranks) for matrix in own])

    agreement = np.concatenate(in_threads(measure, layers))
    for row, column in enumerate(surface.columns, start=len(agreement)):
        matrices[row] = dissimilarities(surface[column].to_numpy(float))
    basic = names[: len(agreement)].assign(
        depth=names["layer"] / len(pooled), spearman=agreement[:, 0], shuffled=agreement[:, 1]
    )

    reweighting = Reweighting(matrices, targets, assign_folds(len(scores)))
    chosen = {ALL_LAYERS: names} | {layer: names[names["layer"] == layer] for layer in layers}
    fits = {within: reweighting.fit(own.index.to_numpy()) for within, own in chosen.items()}
    best = basic.sort_values("spearman", ascending=False).drop_duplicates("representation")
    shown = [
        (GOLD, ALL_LAYERS, targets[0]),
        (
            FITTED,
            ALL_LAYERS,
            (fits[ALL_LAYERS].weights / reweighting.scale).astype("f4") @ matrices,
        ),
        *zip(best["representation"], best["layer"], matrices[best.index], strict=True),
    ]
    return {
        "pair_rsa": basic[COLUMNS["pair_rsa"]],
        "reweighted_rsa": pd.DataFrame(
            [(within, *fit.spearman) for within, fit in fits.items()],
            columns=COLUMNS["reweighted_rsa"],
        ),
        "rsa_weights": pd.concat(
            chosen[within].assign(
                within_layer=within, weight=fit.weights / (fit.weights.sum() or 1)
            )
            for within, fit in fits.items()
        )[COLUMNS["rsa_weights"]],
        "matrices": _heatmaps(shown, scores),
    }


def _heatmaps(shown: Sequence[tuple[str, int, np.ndarray]], scores: np.ndarray) -> pd.DataFrame:
    """Of evenly spaced pairs by rising score: each cell's rank in its matrix, as one byte."""
    steps = np.linspace(0, len(scores) - 1, min(len(scores), HEATMAP_PAIRS)).round().astype(int)
    pairs = np.argsort(scores, kind="stable")[steps]
    cell = np.zeros((len(scores),) * 2, dtype=int)
    cell[np.triu_indices(len(scores), 1)] = np.arange(len(scores) * (len(scores) - 1) // 2)
    cells = (cell + cell.T)[np.ix_(pairs, pairs)][np.triu_indices(len(pairs), 1)]
    rows = [
        (name, layer, (255 * ranks(matrix[cells]) / len(cells)).astype(np.uint8).tobytes())
        for name, layer, matrix in shown
    ]
    return pd.DataFrame(rows, columns=COLUMNS["matrices"])
