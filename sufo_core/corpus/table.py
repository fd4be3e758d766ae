"""Reads the wanted columns of a delimited or JSON Lines file, every cell as text."""

import csv
import io
import json
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

import pandas as pd
from bs4 import UnicodeDammit

from sufo_core.errors import SufoError, did_you_mean

ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "windows-1252")
SEPARATORS = ",;\t|"
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
HEADER_WITHIN_ROWS = 50
MAX_FILE_BYTES = 2**30

# Its warning about bytes that do not decode would stand beside our own message.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def read_table(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    """The named columns, indexed by row number as a spreadsheet shows it."""
    wanted = list(dict.fromkeys(columns))
    read = _json_rows if path.suffix.lower() in JSON_SUFFIXES else _delimited_rows
    rows = read(path, _read_text(path), wanted)
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=wanted)


def _delimited_rows(path: Path, text: str, wanted: list[str]) -> dict[int, list[str]]:
    csv.field_size_limit(MAX_FILE_BYTES)
    separator, header_row, header = _find_header(path, text, wanted)
    keys = [_column_key(name) for name in header]
    for name in wanted:
        if keys.count(_column_key(name)) > 1:
            raise SufoError(f"{path.name} has two columns named {name!r}. Rename one.")
    positions = [keys.index(_column_key(name)) for name in wanted]
    width = max(position for position, key in enumerate(keys) if key) + 1

    rows: dict[int, list[str]] = {}
    number = header_row
    try:
        body = islice(_rows(text, separator), header_row, None)
        for number, cells in enumerate(body, start=header_row + 1):
            if not "".join(cells).strip() or cells == header:
                continue
            if len(cells) < width or "".join(cells[len(header) :]).strip():
                raise SufoError(
                    f"{path.name}, row {number}: {len(cells)} cell(s) where the header has "
                    f"{width}. Remove the row if it is not a report, or put quotation marks "
                    "around text that holds a separator or a line break."
                )
            rows[number] = [cells[position] for position in positions]
    except csv.Error:
        raise SufoError(
            f"{path.name}, row {number + 1}: a quotation mark is not closed, or not doubled "
            "inside quoted text."
        ) from None
    if not rows:
        raise SufoError(f"{path.name} has a header but no reports.")
    return rows


def _json_rows(path: Path, text: str, wanted: list[str]) -> dict[int, list[str]]:
    rows: dict[int, list[str]] = {}
    seen: set[str] = set()
    keys = [_column_key(name) for name in wanted]
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if not line.strip():
            continue
        try:
            # Numbers stay as they were typed; NaN is how Python writes a missing value.
            record = json.loads(line, parse_int=str, parse_float=str, parse_constant=lambda _: None)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise SufoError(
                f"{path.name}, row {number}: not a whole JSON object. JSON Lines has one a line."
            )
        fields = {_column_key(name): value for name, value in record.items()}
        seen.update(fields)
        values = [record.get(name, fields.get(key)) for name, key in zip(wanted, keys, strict=True)]
        for name, value in zip(wanted, values, strict=True):
            if isinstance(value, list | dict):
                raise SufoError(f"{path.name}, row {number}: {name!r} holds more than one value.")
        # JSON can spell half a character, which no file can store.
        rows[number] = [
            "" if value is None else str(value).encode(errors="replace").decode()
            for value in values
        ]
    for name, key in zip(wanted, keys, strict=True):
        if key not in seen:
            raise SufoError(f"{path.name} has no field named {name!r}.{did_you_mean(key, seen)}")
    return rows


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise SufoError(f"{path.name} is over the limit of 1 GiB for a table.")
        data = path.read_bytes()
    except OSError as error:
        raise SufoError(f"Cannot read the table {path}: {error.strerror}.") from None
    if not data:
        raise SufoError(f"{path.name} is empty.")
    # By byte-order mark, else the first that decodes: guessing by looks garbles noisy OCR text.
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    if decoded.contains_replacement_characters or decoded.original_encoding not in ENCODINGS:
        raise SufoError(f"{path.name} is not a text table. Save it as CSV, in UTF-8.")
    return decoded.unicode_markup or ""


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline=None)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


@lru_cache(maxsize=1024)
def _column_key(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name).strip().casefold()


def _find_header(path: Path, text: str, wanted: list[str]) -> tuple[str, int, list[str]]:
    """The separator, number and cells of the first row that names every wanted column."""
    nearest: list[str] = []
    missing = wanted
    for separator in SEPARATORS:
        with suppress(csv.Error):
            opening = islice(_rows(text, separator), HEADER_WITHIN_ROWS)
            for number, cells in enumerate(opening, start=1):
                keys = {_column_key(cell) for cell in cells}
                absent = [name for name in wanted if _column_key(name) not in keys]
                if not absent:
                    return separator, number, cells
                if len(absent) < len(missing):
                    nearest, missing = cells, absent
    # Cells are never listed: without a header, the first row is a patient's.
    raise SufoError(
        f"{path.name} has no column named {missing[0]!r} in its header."
        + did_you_mean(missing[0], nearest)
    )
