"""From a file's bytes to the ways in which it can be read as rows. Its content tells its kind."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from sufo_core.corpus.cells import Layout, Reading, Rows, as_text, column_key
from sufo_core.corpus.delimited import delimited_readings, last_row
from sufo_core.corpus.limits import MAX_CELLS, MAX_MEBIBYTES, require_rows, require_size
from sufo_core.corpus.notes import Notes
from sufo_core.corpus.texts import (
    find_encoding,
    not_in_encoding,
    note_encoding,
    out_of_scope,
    require_in_scope,
)
from sufo_core.corpus.workbooks import OLD_EXCEL, ZIP, sheet_readings
from sufo_core.errors import SufoError

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".txt", ".rpt", ".gz", ".parquet", *WORKBOOK_SUFFIXES, *JSON_SUFFIXES)
JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"')
MARKUP_START = re.compile(rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:\?xml|!doctype|html|table|bundle)")
PARQUET_ROWS_AT_ONCE = 256


def readings(path: Path, layout: Layout, notes: Notes) -> list[Reading]:
    name, data = path.name, _unpacked(path)
    if data.startswith((ZIP, OLD_EXCEL)):
        return sheet_readings(name, data, layout.sheet)
    if data.startswith(b"PAR1"):
        return [Reading(partial(_parquet_rows, name, data))]
    require_in_scope(name, data)
    is_json = path.suffix.lower() in JSON_SUFFIXES
    text = _in_utf_8(name, data, layout.encoding, notes, is_json=is_json)
    if is_json or JSON_START.match(text):
        return [Reading(partial(_json_rows, name, text))]
    if MARKUP_START.match(text):
        raise out_of_scope(name, "a web page or XML, such as FHIR or a page saved as .xls")
    return delimited_readings(name, text, layout)


def _unpacked(path: Path) -> bytes:
    try:
        require_size(path.name, path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        raise SufoError(f"Cannot read the table {path}: {error.strerror}.") from None
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_MEBIBYTES * 2**20 + 1)
        except (OSError, EOFError, zlib.error):
            raise SufoError(f"{path.name} is damaged: it cannot be unpacked.") from None
        require_size(f"{path.name}, unpacked,", len(data))
    if not data:
        raise SufoError(f"{path.name} is empty.")
    return data


def _in_utf_8(name: str, data: bytes, given: str | None, notes: Notes, *, is_json: bool) -> bytes:
    if not (encoding := given or find_encoding(data)):
        raise SufoError(f"{name} is not a text table. Save it as CSV, in UTF-8.")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(encoding, "replace").encode()
        row = before.count(b"\n") + 1 if is_json else last_row(before)
        raise not_in_encoding(f"{name}, {'line' if is_json else 'row'} {row}", encoding) from None
    if not given:
        note_encoding(encoding, notes)
    # Programs from the days of DOS end a file with Ctrl-Z.
    return (data if encoding == "utf-8" else text.encode()).removesuffix(b"\x1a")


def _json_rows(name: str, text: bytes, notes: Notes) -> Rows:
    records: dict[int, dict[str, Any]] = {}
    for number, record in _json_records(name, text):
        if not isinstance(record, dict):
            raise SufoError(
                f"{name}, row {number}: not a whole JSON object. Give an array of objects, or "
                "one object a line."
            )
        if "resourceType" in record:
            raise out_of_scope(name, "FHIR")
        records[number] = record
        require_rows(name, len(records))
    # A field that later lines spell in another way is still one column.
    spellings = dict.fromkeys(field for record in records.values() for field in record)
    keys = {field: column_key(field) for field in spellings}
    header = {key: field for field, key in keys.items()}
    if len(header) * len(records) > MAX_CELLS:
        raise SufoError(f"{name} is over the limit of {MAX_CELLS:,} cells.")
    yield 0, list(map(_storable, header.values()))
    for number, record in records.items():
        fields = {keys[field]: value for field, value in record.items()}
        yield number, [_storable(fields.get(key)) for key in header]


def _json_records(name: str, text: bytes) -> Iterator[tuple[int, Any]]:
    """Of one object a line, of an array, or of an object that wraps one array."""
    # Numbers stay as they were typed; NaN is how Python writes a missing value.
    parse = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode

    def parsed(part: str) -> Any:
        try:
            return parse(part)
        except (ValueError, RecursionError):
            return None

    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8-sig")
    filled = ((number, line) for number, line in enumerate(lines, start=1) if line.strip())
    number, opening = next(filled, (1, ""))
    first, second = parsed(opening), next(filled, None)
    if second and isinstance(first, dict):
        yield from ((number, first), (second[0], parsed(second[1])))
        yield from ((number, parsed(line)) for number, line in filled)
        return
    whole = parsed(text.decode("utf-8-sig")) if second else first
    if whole is None and opening.lstrip().startswith("["):
        raise SufoError(f"{name} is not a valid JSON array: it is cut off, or has a stray comma.")
    if isinstance(whole, dict) and "resourceType" not in whole:
        arrays = [own for own in whole.values() if own and isinstance(own, list)]
        tables = [own for own in arrays if isinstance(own[0], dict)]
        whole = tables[0] if len(tables) == 1 else whole
    yield from enumerate(whole, start=1) if isinstance(whole, list) else [(number, whole)]


def _storable(value: Any) -> Any:
    """JSON can spell half a character, which no file can store."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else as_text(value)


def _parquet_rows(name: str, data: bytes, notes: Notes) -> Rows:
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
                yield number, list(map(as_text, cells))
    except (ArrowException, OSError):
        raise SufoError(f"{name} is damaged, or is not a Parquet file.") from None
