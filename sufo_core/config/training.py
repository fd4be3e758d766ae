"""The [training] section."""

from typing import Any, Literal

from pydantic import (
    Field,
    model_validator,
)

from sufo_core.config.recipes import RECIPES
from sufo_core.config.section import Section, Seeds, Words

FocusTerms = Words


class Training(Section):
    recipe: str = "default"
    epochs: int = Field(default=5, ge=1, le=1000)
    seeds: Seeds = [0]
    folds: int | None = Field(default=None, ge=2, le=20)
    max_tokens: int = Field(default=128, ge=16)
    read: Literal["passages", "start"] = "passages"
    learning_rate: float | None = Field(default=None, gt=0)
    layer_decay: float = Field(default=1.0, gt=0, le=1)
    batch_size: int = Field(default=8, ge=1)
    weight_decay: float = Field(default=0.01, ge=0)
    epsilon: float = Field(default=1e-8, gt=0)
    warmup: float = Field(default=0.1, ge=0, lt=1)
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
        return RECIPES[recipe] | given
