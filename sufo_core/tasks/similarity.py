"""A task that gives each pair of texts a score."""

from types import MappingProxyType

import numpy as np
import pandas as pd

from sufo_core.config.categories import ERRORS
from sufo_core.stats.correlation import pearson
from sufo_core.tasks.kind import TaskKind

COLLAPSED_SPREAD = 0.001  # of predicted scores, against that of the gold ones


class Similarity(TaskKind):
    name = "similarity"
    loss = "mse"
    metric = "pearson"
    has_ordered_labels = True
    categories = ERRORS
    has_hard_reports = False

    noun = "score"
    marked_words = "shared"
    precedence = ""
    listed_columns = MappingProxyType(
        {"score": "Score", "predicted": "Predicted", "split": "Split"}
    )

    def targets(self, recorded: pd.Series, labels: list[str]) -> np.ndarray:
        return recorded.to_numpy(float)

    def outputs(self, labels: list[str]) -> int:
        return 1

    def answers(self, logits: np.ndarray, labels: list[str]) -> np.ndarray:
        return logits[:, 0].astype(float)

    def metrics(self, predictions: pd.DataFrame, labels: list[str]) -> dict[str, float]:
        predicted, gold = predictions[["predicted", "score"]].to_numpy().T
        return {"pearson": float(pearson(predicted, gold)) if np.ptp(predicted) else 0}

    def margins(self, by_epoch: np.ndarray, best: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.asarray(-np.abs(best[:, 0] - targets))

    def has_learned(self, logits: np.ndarray, targets: np.ndarray) -> bool:
        return bool(logits[:, 0].std() > COLLAPSED_SPREAD * targets.std())


SIMILARITY = Similarity()
