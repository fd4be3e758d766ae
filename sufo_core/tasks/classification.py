"""A task that gives each report one of a few labels."""

from types import MappingProxyType

import numpy as np
import pandas as pd

from sufo_core.config.categories import PRECEDENCE, STANDARD
from sufo_core.corpus.labels import label_indices
from sufo_core.stats.scores import accuracy, confusion, early_margin, macro_f1
from sufo_core.tasks.kind import TaskKind


class Classification(TaskKind):
    name = "classification"
    loss = "cross_entropy"
    metric = "macro_f1"
    has_ordered_labels = False
    categories = STANDARD
    has_hard_reports = True

    noun = "label"
    marked_words = "search"
    precedence = PRECEDENCE
    listed_columns = MappingProxyType(
        {"label": "Label", "predicted": "Predicted", "status": "Status", "split": "Split"}
    )

    def targets(self, recorded: pd.Series, labels: list[str]) -> np.ndarray:
        return label_indices(recorded, labels)

    def outputs(self, labels: list[str]) -> int:
        return len(labels)

    def answers(self, logits: np.ndarray, labels: list[str]) -> np.ndarray:
        return np.asarray(np.array(labels)[logits.argmax(axis=1)])

    def confusion(self, predictions: pd.DataFrame, labels: list[str]) -> np.ndarray:
        """Counts (recorded label, predicted label) of rows with those two columns."""
        truth, given = (self.targets(predictions[side], labels) for side in ("label", "predicted"))
        return confusion(truth, given, len(labels))

    def metrics(self, predictions: pd.DataFrame, labels: list[str]) -> dict[str, float]:
        counts = self.confusion(predictions, labels)
        return {"macro_f1": float(macro_f1(counts)), "accuracy": float(accuracy(counts))}

    def margins(self, by_epoch: np.ndarray, best: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return early_margin(by_epoch, targets)

    def has_learned(self, logits: np.ndarray, targets: np.ndarray) -> bool:
        return bool(np.ptp(logits.argmax(axis=1)))


CLASSIFICATION = Classification()
