"""The [training] section, and the focus terms of a task."""

from functools import lru_cache
from typing import Annotated, Any, Literal, Self

import regex
from pydantic import AfterValidator, Field, model_validator

from sufo_core.config.recipes import RECIPES
from sufo_core.config.section import Section, Seeds, Word, Words


@lru_cache(maxsize=256)
def term_pattern(term: str) -> regex.Pattern[str] | None:
    """For a focus term that is a /pattern/ or "whole words". None for a plain one."""
    inside, marks = term[1:-1], term[0] + term[-1]
    if inside.strip() and marks == "//":
        return regex.compile(inside, regex.I)
    if inside.strip() and marks == '""':
        words = r"\s+".join(map(regex.escape, inside.split()))
        return regex.compile(rf"(?<!\w){words}(?!\w)", regex.I)
    return None


def _with_sound_patterns(terms: list[str]) -> list[str]:
    for term in terms:
        try:
            term_pattern(term)
        except regex.error as error:
            raise ValueError(f"{term} is not a regular expression: {error}.") from None
    return terms


FocusTerms = Annotated[Words, AfterValidator(_with_sound_patterns)]


class Training(Section):
    recipe: str = "default"
    epochs: int | None = Field(default=None, ge=1, le=1000)
    seeds: Seeds = [0]
    folds: int | None = Field(default=None, ge=2, le=20)
    split_seed: int = Field(default=0, ge=0)
    max_tokens: int = Field(default=128, ge=16)
    read: Literal["passages", "focus", "start"] = "passages"
    read_from: Word | None = None
    lowercase: bool = False
    pairs: Literal["apart", "together"] = "apart"
    head: Literal["fitted", "random", "pooler"] = "fitted"
    learning_rate: float | None = Field(default=None, gt=0)
    layer_decay: float = Field(default=1.0, gt=0, le=1)
    batch_size: int = Field(default=8, ge=1)
    weight_decay: float = Field(default=0.01, ge=0)
    epsilon: float = Field(default=1e-8, gt=0)
    warmup: float = Field(default=0.1, ge=0, lt=1)
    balance: float = Field(default=0.5, ge=0, le=1)
    label_smoothing: float = Field(default=0.1, ge=0, lt=1)
    checkpoint: Literal["last", "best"] = "last"
    validate_every: int | None = Field(default=None, ge=1)
    select_by: Literal["macro_f1", "accuracy"] = "macro_f1"
    attention_dropout: bool = False

    @model_validator(mode="before")
    @classmethod
    def _fill_from_recipe(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        recipe = str(given.get("recipe", "default"))
        if recipe not in RECIPES:
            raise ValueError(f"unknown recipe {recipe!r}. The recipes are: {', '.join(RECIPES)}.")
        # Whoever says how to find the best checkpoint wants it kept.
        implied = {"checkpoint": "best"} if given.keys() & {"select_by", "validate_every"} else {}
        return implied | RECIPES[recipe] | given

    @model_validator(mode="after")
    def _reads_from_a_start(self) -> Self:
        if self.read_from and self.read != "start":
            raise ValueError('read_from says where the start is, so it needs read = "start".')
        return self
