"""What a study file may say: a table, its tasks and the models to compare."""

from typing import Literal, Self

from pydantic import (
    Field,
    model_validator,
)

from sufo_core.config.data import Data
from sufo_core.config.models import BASELINES, ENSEMBLE, Model
from sufo_core.config.review import Reviewing
from sufo_core.config.section import Section, Word
from sufo_core.config.tasks import Task
from sufo_core.config.training import Training
from sufo_core.errors import did_you_mean


class Analysis(Section):
    rectangles: Literal["labels", "kmeans"] = "labels"
    fence: float = Field(default=3.0, gt=0)


class Settings(Section):
    """Everything that a study file says."""

    title: str = ""
    data: Data
    tasks: dict[Word, Task] = Field(min_length=1)
    models: dict[Word, Model] = {}
    training: Training = Training()
    analysis: Analysis = Analysis()
    review: Reviewing = Reviewing()

    @model_validator(mode="after")
    def _one_way_to_split(self) -> Self:
        if self.data.gives_splits and self.training.folds:
            key = "split" if self.data.split else "files"
            raise ValueError(f"data.{key} gives the splits, so training.folds cannot. Remove one.")
        return self

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        for name, model in self.models.items():
            if name in (*BASELINES, ENSEMBLE):
                raise ValueError(f"{name!r} is a baseline's name. Give the model another.")
            for task in model.trained.keys() - self.tasks.keys():
                hint = did_you_mean(task, self.tasks)
                raise ValueError(f"models.{name}.trained: no task named {task!r}.{hint}")
            for task in (task for task in model.trained if self.tasks[task].score):
                raise ValueError(f"models.{name}.trained: {task} has a score, and needs labels.")
        return self

    @model_validator(mode="after")
    def _answers_fit(self) -> Self:
        for name, model in self.models.items():
            for task in model.predictions.keys() - self.tasks.keys():
                hint = did_you_mean(task, self.tasks)
                raise ValueError(f"models.{name}.predictions: no task named {task!r}.{hint}")
            for task in model.merge.keys() | model.probabilities.keys():
                if task not in model.predictions or self.tasks[task].score:
                    raise ValueError(
                        f"models.{name}: merge and probabilities go by a task with labels that is "
                        f"under predictions, which {task!r} is not."
                    )
            for task, column in model.predictions.items():
                if column == self.tasks[task].column and not model.file:
                    raise ValueError(
                        f"models.{name}.predictions: {column!r} is {task}'s own column."
                    )
            if model.file and not self.data.id:
                raise ValueError(
                    f"models.{name}.file is keyed by id, so data.id must name a column."
                )
        return self

    @property
    def answer_columns(self) -> list[str]:
        """Those of the study's own table that hold a model's answers."""
        return [name for one in self.models.values() if not one.file for name in one.columns]

    @model_validator(mode="after")
    def _scores_are_of_pairs(self) -> Self:
        for name, task in self.tasks.items():
            if task.score and len(self.data.text) != 2:
                raise ValueError(f"tasks.{name} has a score, so data.text must name two columns.")
        return self
