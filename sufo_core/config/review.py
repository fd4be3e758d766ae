"""The [review] section."""

from typing import Self

from pydantic import (
    Field,
    model_validator,
)

from sufo_core.config.categories import COUNT_COLUMNS, ERRORS, SPARE_KEYS, STANDARD, Category
from sufo_core.config.section import Section, Word


class OwnCategory(Section):
    name: Word
    meaning: str = ""
    hard: bool = True


class Reviewing(Section):
    blind: bool = False
    outliers: bool = False  # also give reviewers every report that a model flags, as the paper does
    controls: float = Field(default=0.25, ge=0, le=10)
    categories: dict[Word, OwnCategory] = Field(default={}, max_length=len(SPARE_KEYS))

    @model_validator(mode="after")
    def _codes_are_new(self) -> Self:
        for code in self.categories.keys() & {*STANDARD, *ERRORS, *COUNT_COLUMNS}:
            raise ValueError(f"the category code {code!r} is taken. Choose another.")
        return self

    def own_categories(self) -> dict[str, Category]:
        return {
            code: Category(code, key, own.name, own.meaning, own.hard)
            for key, (code, own) in zip(SPARE_KEYS, self.categories.items(), strict=False)
        }
