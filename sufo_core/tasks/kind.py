"""What every kind of task says about itself."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from sufo_core.config.categories import Category


class TaskKind(ABC):
    name: ClassVar[str]
    loss: ClassVar[Literal["cross_entropy", "mse"]]
    metric: ClassVar[str]  # the one of `metrics` that models are compared by
    has_ordered_labels: ClassVar[bool]  # which are then drawn on one scale of colour
    categories: ClassVar[Mapping[str, Category]]  # the answers that a reviewer can give
    has_hard_reports: ClassVar[bool]  # whether those answers call a report hard or easy

    noun: ClassVar[str]  # for what the table records, and the column that holds it
    marked_words: ClassVar[str]  # what the words marked in a report are
    precedence: ClassVar[str]  # which answer a reviewer gives when several fit
    listed_columns: ClassVar[Mapping[str, str]]  # of a list of reports, with their titles

    @abstractmethod
    def targets(self, recorded: pd.Series, labels: list[str]) -> np.ndarray:
        """What a model learns to give (reports,), from a column of labels or scores."""

    @abstractmethod
    def outputs(self, labels: list[str]) -> int:
        """The width of a model's output."""

    @abstractmethod
    def answers(self, logits: np.ndarray, labels: list[str]) -> np.ndarray:
        """A label or a score for each report, from a model's output (reports, outputs)."""

    @abstractmethod
    def metrics(self, predictions: pd.DataFrame, labels: list[str]) -> dict[str, float]:
        """Score rows that have the recorded value and a `predicted` column."""

    @abstractmethod
    def margins(self, by_epoch: np.ndarray, best: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """How readily a model gave each report its target: the hardest report is lowest.

        `by_epoch` is its output (epochs from 0, reports, outputs), and `best` that of the
        checkpoint that was kept (reports, outputs).
        """

    @abstractmethod
    def has_learned(self, logits: np.ndarray, targets: np.ndarray) -> bool:
        """False where a model's output (reports, outputs) gives every report the same answer."""

    def __reduce__(self) -> str:
        """Kinds are told apart by identity, so another process must get its own."""
        return self.name.upper()

    def __repr__(self) -> str:
        return self.name
