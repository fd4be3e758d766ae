"""What every kind of file is read into: numbered rows of text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from sufo_core.config.data import Data, known_encoding
from sufo_core.corpus.notes import Notes
from sufo_core.errors import SufoError

Row = tuple[int, list[Any]]  # with its number as a spreadsheet shows it
Rows = Iterator[Row]
Lines = Callable[[], Iterator[str]]  # reads a text from its start, with the line ends that it has


@dataclass(frozen=True)
class Layout:
    """What is known of a file beforehand. The rest is found out."""

    sheet: str | None = None
    header: bool = True
    header_row: int | None = None
    encoding: str | None = None
    keep_spaces: bool = False  # those that follow a separator

    def __post_init__(self) -> None:
        try:
            known_encoding(self.encoding or "utf-8")
        except ValueError as error:
            raise SufoError(str(error)) from None

    @classmethod
    def of(cls, data: Data) -> "Layout":
        return cls(data.sheet, data.header, data.header_row, data.encoding, bool(data.line))


@dataclass(frozen=True, eq=False)
class Reading:
    """One way to read a file: by one separator, one of its sheets, or its only way."""

    rows: Callable[[Notes], Rows]
    sheet: str | None = None
    is_hidden: bool = False
    is_delimited: bool = False


def column_key(name: str) -> str:
    """Equal for spellings of one name: letter case, spaces and underscores."""
    return " ".join(name.replace("_", " ").split()).casefold()


def as_text(value: Any) -> Any:
    """As it would stand in a CSV. A list or a mapping is left, to be refused if it is wanted."""
    if isinstance(value, str | list | dict):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 2**53 else f"{value:.15g}"
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def shape(cell: str) -> str:
    """Equal for cells of one sort: S23-1000 and S24-7 are "a9-9", and any phrase is "words"."""
    if len(cell) > 64 or len(cell.split()) > 1:
        return "words"
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", cell.strip()))


def filled(cells: list[Any]) -> list[str]:
    return [text for cell in cells if (text := str(cell).strip())]


def is_rule(cells: list[Any]) -> bool:
    """A line of dashes, as SQL clients draw."""
    line = "".join(map(str, cells))
    return not line.strip("-=_+|: \t") and len(line.strip()) >= 3
