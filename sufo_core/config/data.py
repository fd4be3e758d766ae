"""The [data] section: where the table is, and what its columns hold."""

from typing import Self

from pydantic import (
    model_validator,
)

from sufo_core.config.section import Section, Word, Words


class Files(Section):
    train: Word
    validation: Word | None = None
    test: Word


class Data(Section):
    path: Word | None = None
    files: Files | None = None
    sheet: Word | None = None
    header: bool = True
    folder: Word | None = None
    text: Words
    id: Word | None = None
    split: Word | None = None
    group: Word | None = None
    keep: Words = []
    synthetic: bool = False

    @property
    def gives_splits(self) -> bool:
        return bool(self.split or self.files)

    @model_validator(mode="after")
    def _one_table(self) -> Self:
        if bool(self.path) == bool(self.files):
            raise ValueError("give either path (one table) or files (a table for each split).")
        if self.files and self.split:
            raise ValueError("files gives the splits, so split cannot. Remove one.")
        if not 1 <= len(set(self.text)) == len(self.text) <= 2:
            raise ValueError("text names one column, or two different ones for a pair.")
        return self
