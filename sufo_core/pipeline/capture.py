"""Reduces a run's features, as training goes, to the small results that a study keeps."""

import numpy as np
import pandas as pd

from sufo_core.analysis.dynamics import align, onset, project_layers, separation
from sufo_core.analysis.projection import Plane
from sufo_core.analysis.scores import early_margin
from sufo_core.pipeline.plan import Job
from sufo_core.study.format import VIEWS


class Capture:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._members = {view: np.isin(job.splits, splits) for view, splits in VIEWS.items()}
        self._coordinates: dict[str, list[np.ndarray]] = {view: [] for view in VIEWS}
        self._logits: list[np.ndarray] = []

    def add_epoch(self, features: np.ndarray, logits: np.ndarray) -> None:
        self._logits.append(logits)
        for view, members in self._members.items():
            self._coordinates[view].append(project_layers(features[:, members]))

    def arrays(self) -> dict[str, np.ndarray]:
        grids = {f"grid-{view}": align(self._grid(view)) for view in VIEWS}
        return grids | {"logits": np.stack(self._logits)}

    def predictions(self, plane: Plane, features: np.ndarray, logits: np.ndarray) -> pd.DataFrame:
        """From the best checkpoint's features and logits."""
        points = plane.project(features[-1])
        return self._job.reports.assign(
            predicted=np.array(self._job.label_names)[logits.argmax(axis=1)],
            pc1=points[:, 0],
            pc2=points[:, 1],
            margin=early_margin(np.stack(self._logits), self._job.labels),
        )

    def dynamics(self) -> dict[str, pd.DataFrame]:
        """Separation and onset for each label and, under a blank label, over all of them."""
        cells, onsets = [], []
        for view in VIEWS:
            for label, scores in self._separation(view).items():
                cells += [
                    (view, layer + 1, epoch, label, score)
                    for (layer, epoch), score in np.ndenumerate(scores)
                ]
                if start := onset(scores):
                    onsets.append((view, label, *start))
        return {
            "separation": pd.DataFrame(
                cells, columns=["view", "layer", "epoch", "label", "separation"]
            ),
            "onset": pd.DataFrame(onsets, columns=["view", "label", "layer", "epoch"]),
        }

    def _grid(self, view: str) -> np.ndarray:
        return np.stack(self._coordinates[view], axis=1)

    def _separation(self, view: str) -> dict[str, np.ndarray]:
        names, labels = self._job.label_names, self._job.labels[self._members[view]]
        scores = np.array(
            [[separation(cell, labels, len(names)) for cell in row] for row in self._grid(view)]
        )
        by_label = {
            name: scores[..., index]
            for index, name in enumerate(names)
            if not np.isnan(scores[0, 0, index])
        }
        return {"": np.mean(list(by_label.values()), axis=0)} | by_label if by_label else {}
