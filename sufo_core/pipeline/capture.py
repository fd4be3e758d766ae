"""Reduces a run's features, as training goes, to the small results that a study keeps."""

from collections.abc import Mapping

import numpy as np

from sufo_core.pipeline.cases import Case
from sufo_core.stats.dynamics import align, project_layers
from sufo_core.stats.validation import DivergedError, Snapshot, Validation, cross_entropy, validate
from sufo_core.study.format import VIEWS


class Capture:
    def __init__(self, case: Case, pretrained_features: np.ndarray) -> None:
        self.case, self.pretrained_features = case, pretrained_features
        self.epochs: list[float] = []
        self._members = {view: np.isin(case.splits, splits) for view, splits in VIEWS.items()}
        self._coordinates: dict[str, list[np.ndarray]] = {view: [] for view in VIEWS}
        self._logits: list[np.ndarray] = []
        # Before training there is no head to speak of.
        undecided = np.zeros((len(case.labels), case.outputs), dtype=np.float32)
        self.add_epoch(0, Snapshot(pretrained_features, undecided))

    def add_epoch(self, epoch: float, snapshot: Snapshot) -> None:
        self.epochs.append(_rounded(epoch))
        self._logits.append(snapshot.logits)
        for view, members in self._members.items():
            self._coordinates[view].append(project_layers(snapshot.features[:, members]))

    def state(self) -> dict[str, np.ndarray]:
        cells = {f"view/{view}": np.stack(own) for view, own in self._coordinates.items()}
        return cells | {"logits": self.logits(), "captured_epochs": np.array(self.epochs)}

    def resume(self, state: Mapping[str, np.ndarray]) -> None:
        self._logits = list(state["logits"])
        self._coordinates = {view: list(state[f"view/{view}"]) for view in VIEWS}
        self.epochs = list(map(_rounded, state["captured_epochs"]))

    def logits(self) -> np.ndarray:
        return np.stack(self._logits)

    def grids(self) -> dict[str, np.ndarray]:
        return {view: align(np.stack(cells, axis=1)) for view, cells in self._coordinates.items()}


def _rounded(epoch: float) -> float:
    return int(epoch) if float(epoch).is_integer() else float(f"{epoch:.6g}")


class ExternalTraining:
    """Follows a training that is not ours, and keeps its best moment."""

    def __init__(self, capture: Capture, select_by: str) -> None:
        self.capture, self._select_by = capture, select_by
        self.history: list[Validation] = []
        self.best: Snapshot

    @property
    def best_epoch(self) -> float:
        return self._best_validation().epoch

    def add_snapshot(self, step: int, epoch: float, snapshot: Snapshot) -> bool:
        """Says whether this moment is the best so far."""
        if not snapshot.is_finite:
            raise DivergedError
        self.capture.add_epoch(epoch, snapshot)
        case = self.capture.case
        train, held_out = (
            (snapshot.logits[rows], case.labels[rows])
            for rows in (case.splits == "train", case.splits == "validation")
        )
        self.history.append(
            validate(
                *held_out,
                step=step,
                epoch=self.capture.epochs[-1],
                train_loss=cross_entropy(*train),
            )
        )
        if is_best := self._best_validation() is self.history[-1]:
            self.best = snapshot
        return is_best

    def _best_validation(self) -> Validation:
        return max(self.history, key=lambda moment: moment.merit(self._select_by))
