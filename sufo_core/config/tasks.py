"""The [tasks] sections: the columns to predict."""

from typing import Annotated, Self

from pydantic import (
    Field,
    model_validator,
)

from sufo_core.config.section import Section, Word, Words
from sufo_core.config.training import FocusTerms


class Imbalance(Section):
    labels: Words = Field(min_length=2)
    shares: list[list[Annotated[float, Field(gt=0)]]] = Field(min_length=1)
    size: int | None = Field(default=None, ge=1)
    whole: bool = True

    @model_validator(mode="after")
    def _a_share_for_each_label(self) -> Self:
        if any(len(mix) != len(self.labels) for mix in self.shares):
            raise ValueError(f"each list in shares needs {len(self.labels)} numbers, one a label.")
        return self


class Task(Section):
    label: Word | None = None
    score: Word | None = None
    description: str = ""
    exclude: Words = []
    merge: dict[Word, Word] = {}  # a spelling, and the label that it stands for
    focus: FocusTerms = []
    imbalance: Imbalance | None = None

    @property
    def column(self) -> str:
        return str(self.label or self.score)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.label) == bool(self.score):
            raise ValueError("give either label (a column of classes) or score (of numbers).")
        if self.score and self.imbalance:
            raise ValueError("imbalance needs labels, and this task has a score.")
        return self
