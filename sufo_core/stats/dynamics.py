"""Feature dynamics: where and when in fine-tuning the labels come apart."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from sufo_core.stats.projection import fit_plane
from sufo_core.stats.scores import confusion

ONSET_SHARE = 0.8  # of the grid's best separation
MIN_SEPARATION = 0.5  # Below this, labels are nearer to mixed than to apart.
SHUFFLES = 200


def project_layers(features: np.ndarray) -> np.ndarray:
    """Features (layers, reports, width), each layer on its own plane: (layers, reports, 2)."""
    return np.stack([fit_plane(layer).project(layer) for layer in features])


def align(grid: np.ndarray) -> np.ndarray:
    """Flip axes of (layers, epochs, reports, 2) so that each cell agrees with its neighbours."""
    aligned = grid.copy()
    layers, epochs = grid.shape[:2]
    for layer in reversed(range(layers)):
        for epoch in reversed(range(epochs)):
            settled = [(layer + 1, epoch), (layer, epoch + 1)]
            agreement = np.zeros(2)
            for neighbour in (aligned[at] for at in settled if at[0] < layers and at[1] < epochs):
                scale = np.maximum(np.linalg.norm(neighbour, axis=0), 1e-30)
                agreement += (aligned[layer, epoch] * neighbour).sum(axis=0) / scale
            aligned[layer, epoch] *= np.where(agreement < 0, -1, 1)
    return aligned


def separation_and_onset(
    grid: np.ndarray,
    labels: np.ndarray,
    names: Sequence[str],
    epochs: Sequence[float],
    copies: np.ndarray,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Score a grid (layers, epochs, reports, 2) for each label and, under a blank one, overall.

    Reports with the same value in `copies` (reports,) count once, so that none is scored by its
    own copy. A label with one report is not scored.
    """
    is_first = ~pd.Series(copies).duplicated().to_numpy()
    grid, labels = grid[:, :, is_first], labels[is_first]
    scored = np.flatnonzero(np.bincount(labels) >= 2)
    cells, onsets = [], []
    if len(scored) >= 2:
        neighbours = np.array([list(map(nearest_neighbours, row)) for row in grid])
        scores = separation(confusion(labels, labels[neighbours], len(names)), scored)
        by_chance = _best_by_chance(labels, neighbours[-1, -1], len(names), scored)
        for index, label in enumerate(["", *(names[int(one)] for one in scored)]):
            own = scores[..., index]
            cells += [
                (at[0] + 1, epochs[int(at[1])], label, score) for at, score in np.ndenumerate(own)
            ]
            if own[-1, -1] > by_chance[index] and (start := onset(own)):
                onsets.append((label, start[0], epochs[start[1]]))
    return (
        pd.DataFrame(cells, columns=["layer", "epoch", "label", "separation"]),
        pd.DataFrame(onsets, columns=["label", "layer", "epoch"]),
    )


def nearest_neighbours(points: np.ndarray) -> np.ndarray:
    """The position of each report's nearest other report, from points (reports, 2)."""
    first, second = np.asarray(scipy.spatial.KDTree(points).query(points, k=2)[1]).T
    # Among identical points, a report is not always its own nearest.
    return np.asarray(np.where(first == np.arange(len(points)), second, first))


def separation(counts: np.ndarray, scored: np.ndarray) -> np.ndarray:
    """Scores (..., 1 + scored labels) that are 0 at chance and 1 where labels lie apart.

    `counts` is (..., a report's label, its neighbour's label). The first score is balanced
    accuracy, adjusted for chance. A label's own is Youden's J: the share of its reports whose
    neighbour has the label, less that share among all other reports.
    """
    sizes, hits = counts.sum(axis=-1)[..., scored], counts[..., scored, scored]
    others = counts.sum(axis=(-2, -1))[..., None] - sizes
    recall, false_rate = hits / sizes, (counts.sum(axis=-2)[..., scored] - hits) / others
    chance = 1 / len(scored)
    overall = (recall.mean(axis=-1, keepdims=True) - chance) / (1 - chance)
    return np.asarray(np.concatenate([overall, recall - false_rate], axis=-1))


def onset(scores: np.ndarray) -> tuple[int, int] | None:
    """The (layer from 1, epoch) from which scores (layers, epochs) stay near their best.

    The layer is read down the last epoch, and the epoch along the last layer.
    """
    reached = scores >= max(ONSET_SHARE * scores.max(), MIN_SEPARATION)
    if not reached[-1, -1]:
        return None
    held_layers, held_epochs = (
        int(np.logical_and.accumulate(line[::-1]).sum()) for line in (reached[:, -1], reached[-1])
    )
    return scores.shape[0] - held_layers + 1, scores.shape[1] - held_epochs


def _best_by_chance(
    labels: np.ndarray, neighbours: np.ndarray, n_labels: int, scored: np.ndarray
) -> np.ndarray:
    """The highest scores of one cell under shuffled labels. A few reports can reach 1 by luck."""
    rng = np.random.default_rng(0)
    shuffles = (rng.permutation(labels) for _ in range(SHUFFLES))
    counts = np.array([confusion(one, one[neighbours], n_labels) for one in shuffles])
    return np.asarray(separation(counts, scored).max(axis=0))
