"""The [data] section: where the table is, and what its columns hold."""

from typing import Self

from pydantic import Field, field_validator, model_validator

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
    header_row: int | None = Field(default=None, ge=1, le=10_000)
    encoding: Word | None = None
    folder: Word | None = None
    text: Words
    keep_markup: bool = False
    id: Word | None = None
    unique_ids: bool = True
    line: Word | None = None
    split: Word | None = None
    group: Word | None = None
    keep: Words = []
    synthetic: bool = False

    @property
    def gives_splits(self) -> bool:
        return bool(self.split or self.files)

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str | None) -> str | None:
        return name and known_encoding(name)

    @model_validator(mode="after")
    def _one_table(self) -> Self:
        if bool(self.path) == bool(self.files):
            raise ValueError("give either path (one table) or files (a table for each split).")
        if self.files and self.split:
            raise ValueError("files gives the splits, so split cannot. Remove one.")
        if not 1 <= len(set(self.text)) == len(self.text) <= 2:
            raise ValueError("text names one column, or two different ones for a pair.")
        if self.line and not self.id:
            raise ValueError("`line` needs `id`, which says what report a line belongs to.")
        if self.line and self.line in (self.id, *self.text):
            raise ValueError("`line` needs a column of its own.")
        if self.header_row and not self.header:
            raise ValueError("header_row names a header, and header = false denies it.")
        return self


def known_encoding(name: str) -> str:
    try:
        b"x".decode(name, "ignore")
    except (LookupError, UnicodeError):
        raise ValueError(f"`encoding` {name!r} is unknown. Try utf-8, cp1252 or gbk.") from None
    return name
