"""The ways in which a file can be read as rows of text: by separator, by sheet, or its only one."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from sufo_core.corpus.limits import MAX_CELLS, MAX_MEBIBYTES, require_rows, require_size
from sufo_core.corpus.texts import decode, plain_lines
from sufo_core.errors import SufoError, did_you_mean
from sufo_core.spreadsheet import unguarded

SEPARATORS = ",;\t|"
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", *JSON_SUFFIXES)
FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')
QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')
PARQUET_ROWS_AT_ONCE = 256

Rows = Iterator[tuple[int, list[str] | list[Any]]]  # each with its number as an editor shows it


@dataclass(frozen=True)
class Layout:
    sheet: str | None = None
    header: bool = True


@dataclass(frozen=True)
class Reading:
    rows: Callable[[], Rows]
    sheet: str | None = None


def readings(path: Path, layout: Layout) -> list[Reading]:
    try:
        require_size(path.name, path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        raise SufoError(f"Cannot read the table {path}: {error.strerror}.") from None
    if not data:
        raise SufoError(f"{path.name} is empty.")
    if data.startswith(b"PK\x03\x04"):
        return _sheets(path.name, data, layout.sheet)
    if data.startswith(b"PAR1"):
        return [Reading(partial(_parquet_rows, path.name, data))]
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise SufoError(f"{path.name} has a password, or is an old .xls. Save it as plain .xlsx.")
    text = decode(data)
    if text is None:
        raise SufoError(f"{path.name} is not a text table. Save it as CSV, in UTF-8.")
    if path.suffix.lower() in JSON_SUFFIXES:
        return [Reading(partial(_json_rows, path.name, text))]
    if _is_one_row_a_line(text, layout.header):
        return [Reading(partial(_tabbed_rows, text))]
    return [Reading(partial(_delimited_rows, path.name, text, mark)) for mark in SEPARATORS]


def _lines(text: str) -> Iterator[str]:
    """One at a time: StringIO would copy the text at four bytes a character."""
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def _is_one_row_a_line(text: str, has_header: bool) -> bool:
    """Such files are often written with no quoting, so a quotation mark in them is only text."""
    tabs = set()
    for line in _lines(text):
        if line.strip():
            tabs.add(line.count("\t"))
            if 0 in tabs or (has_header and len(tabs) > 1):
                return False
    return bool(tabs)


def _tabbed_rows(text: str) -> Rows:
    def plain(cell: str) -> str:
        return cell[1:-1].replace('""', '"') if QUOTED_CELL.fullmatch(cell) else cell.lstrip(" ")

    for number, line in enumerate(_lines(text), start=1):
        yield number, [unguarded(plain(cell)) for cell in line.rstrip("\n").split("\t")]


def _delimited_rows(name: str, text: str, separator: str) -> Rows:
    csv.field_size_limit(MAX_MEBIBYTES * 2**20)
    number = 0
    try:
        rows = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=True)
        for number, cells in enumerate(rows, start=1):
            yield number, list(map(unguarded, cells))
    except csv.Error:
        raise QuotingError(
            f"{name}, row {number + 1}: a quotation mark is not closed, or not doubled inside "
            "quoted text."
        ) from None


class QuotingError(SufoError):
    """Under the wrong separator, any file may seem to have this fault."""


def _json_rows(name: str, text: str) -> Rows:
    records: dict[int, dict[str, Any]] = {}
    for number, line in enumerate(_lines(text), start=1):
        if not line.strip():
            continue
        try:
            # Numbers stay as they were typed; NaN is how Python writes a missing value.
            record = json.loads(line, parse_int=str, parse_float=str, parse_constant=lambda _: None)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise SufoError(
                f"{name}, row {number}: not a whole JSON object. JSON Lines has one a line."
            )
        records[number] = record
        require_rows(name, len(records))
    # A field that later lines spell in another way is still one column.
    header = {column_key(field): field for record in records.values() for field in record}
    if len(header) * len(records) > MAX_CELLS:
        raise SufoError(f"{name} is over the limit of {MAX_CELLS:,} cells.")
    yield 0, list(map(_storable, header.values()))
    for number, record in records.items():
        fields = {column_key(field): value for field, value in record.items()}
        yield number, [_storable(fields.get(key)) for key in header]


def _storable(value: Any) -> Any:
    """JSON can spell half a character, which no file can store."""
    return _cell(value.encode(errors="replace").decode() if isinstance(value, str) else value)


def _sheets(name: str, data: bytes, wanted: str | None) -> list[Reading]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _require_modest_workbook(name, data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        titles = [
            t for t in book.sheet_names if wanted is None or column_key(t) == column_key(wanted)
        ]
        sheets = {title: book.get_sheet_by_name(title) for title in titles}
    except (BadZipFile, CalamineError):
        raise SufoError(f"{name} is damaged, or is not an .xlsx workbook.") from None
    if not titles:
        hint = did_you_mean(str(wanted), book.sheet_names)
        raise SufoError(f"{name} has no sheet named {wanted!r}.{hint}")

    def rows(title: str) -> Rows:
        for number, cells in enumerate(sheets[title].to_python(skip_empty_area=False), start=1):
            yield number, list(map(_cell, cells))

    return [Reading(partial(rows, title), title) for title in titles]


def _require_modest_workbook(name: str, data: bytes) -> None:
    """A sheet is held as a full grid, so one far-off cell could take all the memory."""
    with ZipFile(io.BytesIO(data)) as archive:
        require_size(f"{name}, unpacked,", sum(part.file_size for part in archive.infolist()))
        for part in archive.namelist():
            width = height = 0
            for cell in FILLED_CELL.finditer(archive.read(part) if "worksheets/" in part else b""):
                column = sum(26**at * (letter - 64) for at, letter in enumerate(cell[1][::-1]))
                width, height = max(width, column), max(height, int(cell[2]))
                if width * height > MAX_CELLS:
                    raise SufoError(f"{name} has a sheet over the limit of {MAX_CELLS:,} cells.")


def _parquet_rows(name: str, data: bytes) -> Rows:
    from pyarrow import ArrowException, parquet

    try:
        stored = parquet.ParquetFile(io.BytesIO(data))
        require_rows(name, stored.metadata.num_rows)
        groups = map(stored.metadata.row_group, range(stored.num_row_groups))
        require_size(f"{name}, unpacked,", sum(group.total_byte_size for group in groups))
        yield 0, stored.schema_arrow.names
        number = 0
        for batch in stored.iter_batches(PARQUET_ROWS_AT_ONCE):
            for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                number += 1
                yield number, list(map(_cell, cells))
    except (ArrowException, OSError):
        raise SufoError(f"{name} is damaged, or is not a Parquet file.") from None


def _cell(value: Any) -> Any:
    """As it would stand in a CSV. A list or a mapping is left, to be refused if it is wanted."""
    if isinstance(value, list | dict):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return f"{value:.15g}"
    return plain_lines(value.decode(errors="replace") if isinstance(value, bytes) else str(value))


def column_key(name: str) -> str:
    """Equal for spellings of one name: letter case, spaces and underscores."""
    return " ".join(name.replace("_", " ").split()).casefold()
