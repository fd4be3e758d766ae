"""The [models] sections, and the names that baselines take."""

from typing import Any, Self

from pydantic import (
    Field,
    model_validator,
)

from sufo_core.config.section import Section, Seeds, Word, Words

BASELINES = ("L1 n-grams", "untrained cosine", "TF-IDF", "majority label")
L1_NGRAMS, COSINE, TFIDF, MAJORITY = BASELINES
ENSEMBLE = "ensemble"


class Trained(Section):
    """One task's fine-tuning that was done elsewhere."""

    checkpoints: Words = []
    features: Words = []
    labels: Words = []
    max_tokens: int | None = Field(default=None, ge=4)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.checkpoints) == bool(self.features):
            raise ValueError("give either checkpoints or features.")
        return self


class Model(Section):
    source: Word | None = None
    revision: Word | None = None
    group: str = ""
    seeds: Seeds | None = None
    cased: bool | None = None  # whether its tokenizer keeps capitals; else as its files suggest
    drop_unused_weights: bool = False
    lora: int | None = Field(default=None, ge=1, le=1024)  # the rank
    trained: dict[Word, Trained] = {}
    # For a model that is only a column of answers. The first three go by task.
    predictions: dict[Word, Word] = {}
    probabilities: dict[Word, dict[Word, Word]] = {}  # label -> column
    merge: dict[Word, dict[Word, Word]] = {}  # answer -> label
    file: Word | None = None  # that holds the columns, if the study's table does not
    id: Word | None = None  # that file's column of report ids

    @property
    def loading(self) -> dict[str, Any]:
        """What the study file says on how to load and adapt it."""
        keys = {"cased", "drop_unused_weights", "lora"}
        return self.model_dump(include=keys, exclude_defaults=True)

    @property
    def columns(self) -> list[str]:
        by_label = (column for own in self.probabilities.values() for column in own.values())
        return list(dict.fromkeys([*self.predictions.values(), *by_label]))

    @model_validator(mode="after")
    def _has_a_start(self) -> Self:
        if self.predictions:
            if self.source or self.trained or self.seeds:
                raise ValueError("a model with predictions takes no source, seeds or trained.")
            return self
        if self.probabilities or self.merge or self.file or self.id:
            raise ValueError("predictions is missing: the column of answers for each task.")
        only_arrays = self.trained and all(one.features for one in self.trained.values())
        if not (self.source or only_arrays):
            raise ValueError("source is missing: the pretrained model's hub name or folder.")
        return self
