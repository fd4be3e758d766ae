"""Decoding: how well ridge regression reads the gold score from each layer's representations."""

import numpy as np
import pandas as pd
import scipy

from sufo_core.stats.correlation import pearson
from sufo_core.stats.representations import DECODED, representations
from sufo_core.stats.rsa import gram_matrix
from sufo_core.stats.threads import in_threads

FOLDS = 10
MAX_PAIRS = 500  # Dissimilarity matrices grow with the square of this.
ENOUGH_TEST_PAIRS = 100
# In units of a pair's mean squared distance from the centre.
PENALTIES = (1e-3, 1e-2, 1e-1, 1.0, 10.0, 100.0)
COLUMNS = ["layer", "depth", "representation", "pearson", "shuffled"]


def analysed_rows(splits: np.ndarray) -> np.ndarray:
    """A seeded sample of the test pairs; where those are few, of the validation pairs too."""
    test = splits == "test"
    rows = np.flatnonzero(test if test.sum() >= ENOUGH_TEST_PAIRS else splits != "train")
    return np.sort(np.random.default_rng(0).permutation(rows)[:MAX_PAIRS])


def assign_folds(pairs: int) -> np.ndarray:
    """Each pair's fold. A fold has two pairs or more, so that it holds a distance."""
    return np.random.default_rng(0).permutation(pairs) % max(2, min(FOLDS, pairs // 2))


def shuffled(scores: np.ndarray) -> np.ndarray:
    """The control: scores that belong to other pairs."""
    return np.random.default_rng(1).permutation(scores)


def decode_layers(pooled: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
    """From (layers, POOLS, pairs, width): Pearson on held-out pairs, and the control's."""
    targets, folds = np.column_stack([scores, shuffled(scores)]), assign_folds(len(scores))

    # A fold's mean and the others' move oppositely, which alone would give a negative Pearson.
    others = [targets[folds != fold].mean(axis=0) for fold in range(folds.max() + 1)]
    fold_means = np.array(others)[folds]

    def score(features: np.ndarray) -> np.ndarray:
        return pearson((held_out_ridge(features, targets, folds) - fold_means).T, targets.T)

    def decode(layer: int) -> list[tuple[object, ...]]:
        vectors, place = representations(pooled[layer]), (layer + 1, (layer + 1) / len(pooled))
        return [(*place, name, *score(vectors[name])) for name in DECODED]

    by_layer = in_threads(decode, range(len(pooled)))
    return pd.DataFrame([row for rows in by_layer for row in rows], columns=COLUMNS)


def held_out_ridge(features: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Each fold's predictions (pairs, targets), with the penalty chosen inside the other folds.

    The errors on any pairs left out follow from the fit to all of them, so one decomposition
    serves every fold, every penalty, and the leave-one-out choice between penalties.
    """
    kernel = gram_matrix(features)
    values, vectors = scipy.linalg.eigh(kernel / (kernel.diagonal().mean() or 1), driver="evd")
    members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    best = np.full((len(members), targets.shape[1]), np.inf)
    predictions = np.empty(targets.shape)
    for penalty in PENALTIES:
        root = vectors / np.sqrt(values + penalty)
        # The kernel is centred, so the free intercept takes exactly its constant direction.
        inverse = root @ root.T - 1 / (len(kernel) * penalty)
        dual = inverse @ targets
        for fold, held in enumerate(members):
            rows, kept = inverse[held], folds != folds[held[0]]
            error_map = np.linalg.inv(rows[:, held]) @ rows
            errors = error_map @ targets
            diagonal = inverse.diagonal() - np.einsum("ij,ij->j", rows, error_map)
            inner = np.square((dual - rows.T @ errors)[kept] / diagonal[kept, None]).sum(axis=0)
            better = inner < best[fold]
            best[fold, better] = inner[better]
            predictions[np.ix_(held, better)] = (targets[held] - errors)[:, better]
    return predictions
