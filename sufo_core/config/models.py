"""The [models] sections, and the names that baselines take."""

from typing import Self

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
    trained: dict[Word, Trained] = {}

    @model_validator(mode="after")
    def _has_a_start(self) -> Self:
        only_arrays = self.trained and all(one.features for one in self.trained.values())
        if not (self.source or only_arrays):
            raise ValueError("source is missing: the pretrained model's hub name or folder.")
        return self
