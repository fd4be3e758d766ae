"""Feature dynamics: where and when in fine-tuning the labels come apart."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from sufo_core.stats.projection import fit_plane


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
    grid: np.ndarray, labels: np.ndarray, names: Sequence[str], epochs: Sequence[float]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Of (layers, epochs, reports, 2): for each label and, under a blank one, over all of them."""
    scores = np.array([[separation(cell, labels, len(names)) for cell in row] for row in grid])
    by_label = {
        name: scores[..., index]
        for index, name in enumerate(names)
        if not np.isnan(scores[0, 0, index])
    }
    overall = {"": np.mean(list(by_label.values()), axis=0)} if by_label else {}
    cells, onsets = [], []
    for label, own in (overall | by_label).items():
        cells += [(row + 1, epochs[at], label, score) for (row, at), score in np.ndenumerate(own)]
        if start := onset(own):
            onsets.append((label, start[0], epochs[start[1]]))
    return (
        pd.DataFrame(cells, columns=["layer", "epoch", "label", "separation"]),
        pd.DataFrame(onsets, columns=["label", "layer", "epoch"]),
    )


def separation(points: np.ndarray, labels: np.ndarray, n_labels: int) -> np.ndarray:
    """For each label, how often a report's nearest other report shares it: 1 always, 0 chance.

    Chance is one in the number of labels, so that the mean over labels is the scaled balanced
    accuracy. A label with fewer than two reports scores NaN.
    """
    sizes = np.bincount(labels, minlength=n_labels)
    scored = sizes >= 2
    scores = np.full(n_labels, np.nan)
    if scored.sum() < 2:
        return scores
    _, two_nearest = KDTree(points).query(points, k=2)
    first, second = np.asarray(two_nearest).T
    # Among identical points, a report is not always its own nearest.
    other = np.where(first == np.arange(len(points)), second, first)
    agreeing = np.bincount(labels, weights=labels[other] == labels, minlength=n_labels)
    chance = 1 / scored.sum()
    scores[scored] = (agreeing[scored] / sizes[scored] - chance) / (1 - chance)
    return scores


def onset(scores: np.ndarray, share: float = 0.8) -> tuple[int, int] | None:
    """(layer from 1, epoch) at which scores (layers, epochs) reach and hold `share` of their best.

    The layer is read down the last epoch, and the epoch along the last layer.
    """
    reached = scores >= share * scores.max()
    if not (scores.max() > 0 and reached[-1, -1]):
        return None
    held_layers, held_epochs = (
        int(np.logical_and.accumulate(line[::-1]).sum()) for line in (reached[:, -1], reached[-1])
    )
    return scores.shape[0] - held_layers + 1, scores.shape[1] - held_epochs
