"""From a file's bytes to the ways in which it can be read as rows. Its content tells its kind."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import IO, Any, cast

from sufo_core.corpus.cells import Layout, Lines, Reading, Rows, as_text, column_key
from sufo_core.corpus.delimited import delimited_readings, last_row
from sufo_core.corpus.limits import MAX_CELLS, require_rows, require_size
from sufo_core.corpus.notes import Notes
from sufo_core.corpus.texts import (
    find_encoding,
    is_wide,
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
JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"')
MARKUP_START = re.compile(r"(?i)\s*<(?:\?xml|!doctype|html|table|bundle)")
PARQUET_ROWS_AT_ONCE, BYTES_AT_ONCE = 256, 2**20


def readings(path: Path, layout: Layout, notes: Notes) -> list[Reading]:
    """Text and Parquet are read from the disk as their rows are asked for."""
    name, start = path.name, _checked_start(path)
    if start.startswith((ZIP, OLD_EXCEL)):
        return sheet_readings(name, b"".join(_blocks(path)), layout.sheet)
    if start.startswith(b"PAR1"):
        return [Reading(partial(_parquet_rows, path))]
    require_in_scope(name, start)
    is_json = path.suffix.lower() in JSON_SUFFIXES
    encoding = _encoding(path, start, layout.encoding, is_json=is_json)
    if not layout.encoding:
        note_encoding(encoding, notes)

    def lines() -> Iterator[str]:
        with io.TextIOWrapper(_open(path), encoding, newline="") as text:
            yield text.readline().removeprefix("\ufeff") or "\n"
            yield from text

    opening = start.decode(encoding, "ignore").removeprefix("\ufeff")
    if is_json or JSON_START.match(opening):
        return [Reading(partial(_json_rows, name, lines))]
    if MARKUP_START.match(opening):
        raise out_of_scope(name, "a web page or XML, such as FHIR or a page saved as .xls")
    return delimited_readings(name, lines, layout)


def _open(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        is_packed = file.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if is_packed else path.open("rb")


def _blocks(path: Path) -> Iterator[bytes]:
    with _open(path) as file:
        yield from iter(partial(file.read, BYTES_AT_ONCE), b"")


def _checked_start(path: Path) -> bytes:
    """The first bytes of a file that is whole and within the limit."""
    try:
        require_size(path.name, path.stat().st_size)
        for size in accumulate(map(len, _blocks(path))):
            require_size(f"{path.name}, unpacked,", size)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise SufoError(f"{path.name} is damaged: it cannot be unpacked.") from None
    except OSError as error:
        raise SufoError(f"Cannot read the table {path}: {error.strerror}.") from None
    if not (start := next(_blocks(path), b"")):
        raise SufoError(f"{path.name} is empty.")
    return start


def _encoding(path: Path, start: bytes, given: str | None, *, is_json: bool) -> str:
    """One that decodes the whole file. Only if the likeliest does not is the file held whole."""
    with suppress(UnicodeError):
        if likeliest := given or (None if is_wide(start) else "utf-8"):
            deque(codecs.iterdecode(_blocks(path), likeliest), maxlen=0)
            return likeliest
    data = b"".join(_blocks(path))
    if not (encoding := given or find_encoding(data)):
        raise SufoError(f"{path.name} is not a text table. Save it as CSV, in UTF-8.")
    try:
        deque(codecs.iterdecode([data], encoding), maxlen=0)
    except UnicodeError as error:
        before = data[: getattr(error, "start", 0)].decode(encoding, "replace")
        place = f"line {before.count(chr(10)) + 1}" if is_json else f"row {last_row(before)}"
        raise not_in_encoding(f"{path.name}, {place}", encoding) from None
    return encoding


def _json_rows(name: str, text: Lines, notes: Notes) -> Rows:
    """The records are read twice, since any of them may bring a new column."""
    spellings: dict[str, Any] = {}
    count = 0
    for count, (number, record) in enumerate(_json_records(name, text), start=1):
        if not isinstance(record, dict):
            raise SufoError(
                f"{name}, row {number}: not a whole JSON object. Give an array of objects, or "
                "one object a line."
            )
        if "resourceType" in record:
            raise out_of_scope(name, "FHIR")
        spellings |= record
        require_rows(name, count)
    # A field that later lines spell in another way is still one column.
    keys = {field: column_key(field) for field in spellings}
    header = {key: field for field, key in keys.items()}
    if len(header) * count > MAX_CELLS:
        raise SufoError(f"{name} is over the limit of {MAX_CELLS:,} cells.")
    yield 0, list(map(_storable, header.values()))
    for number, record in _json_records(name, text):
        fields = {keys[field]: value for field, value in record.items()}
        yield number, [_storable(fields.get(key)) for key in header]


def _json_records(name: str, text: Lines) -> Iterator[tuple[int, Any]]:
    """Of one object a line, of an array, or of an object that wraps one array."""
    # Numbers stay as they were typed; NaN is how Python writes a missing value.
    parse = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode

    def parsed(part: str) -> Any:
        try:
            return parse(part)
        except (ValueError, RecursionError):
            return None

    filled = ((number, line) for number, line in enumerate(text(), start=1) if line.strip())
    number, opening = next(filled, (1, ""))
    first, second = parsed(opening), next(filled, None)
    if second and isinstance(first, dict):
        yield from ((number, first), (second[0], parsed(second[1])))
        yield from ((number, parsed(line)) for number, line in filled)
        return
    whole = parsed("".join(text())) if second else first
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


def _parquet_rows(path: Path, notes: Notes) -> Rows:
    from pyarrow import ArrowException, parquet

    try:
        with _open(path) as file:
            stored = parquet.ParquetFile(file, buffer_size=BYTES_AT_ONCE, pre_buffer=False)
            require_rows(path.name, stored.metadata.num_rows)
            groups = map(stored.metadata.row_group, range(stored.num_row_groups))
            require_size(f"{path.name}, unpacked,", sum(one.total_byte_size for one in groups))
            yield 0, stored.schema_arrow.names
            number = 0
            for batch in stored.iter_batches(PARQUET_ROWS_AT_ONCE):
                for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    number += 1
                    yield number, list(map(as_text, cells))
    except (ArrowException, OSError):
        raise SufoError(f"{path.name} is damaged, or is not a Parquet file.") from None
