"""Reads the wanted columns of a table, every cell as text, whatever kind of file holds it."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd

from sufo_core.corpus.limits import require_rows, require_size
from sufo_core.corpus.readings import Layout, QuotingError, Reading, column_key, readings
from sufo_core.errors import SufoError, did_you_mean, some

HEADER_WITHIN_ROWS = 50
WITH_HEADER = Layout()

Opening = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Header:
    reading: Reading
    row: int  # -1 in a file that has none, whose columns go by their positions from 1
    names: list[str]


def read_table(
    path: Path, columns: Sequence[str], layout: Layout = WITH_HEADER, *, every_column: bool = False
) -> pd.DataFrame:
    """The named columns, indexed by row number as a spreadsheet shows it.

    With `every_column` the others come too, in the file's order; `columns` may then be empty.
    """
    wanted = list(dict.fromkeys(columns))
    openings = {reading: _opening(reading) for reading in readings(path, layout)}
    if not layout.header:
        header = _by_position(path, openings, wanted)
    else:
        header = _find_header(path, openings, wanted) if wanted else _guess_header(path, openings)
    keys = [column_key(name) for name in header.names]
    for name in wanted:
        if keys.count(column_key(name)) > 1:
            raise SufoError(f"{path.name} has two columns named {name!r}. Rename one.")
    positions = {name: keys.index(column_key(name)) for name in wanted}
    if every_column:
        for position, name in enumerate(header.names):
            if keys[position] and position not in positions.values():
                positions[f"{name} ({position + 1})" if name in positions else name] = position
        positions = dict(sorted(positions.items(), key=lambda named: named[1]))
    rows = _body(path, header, positions, wanted)
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=list(positions), dtype="str")


def sheet_names(path: Path) -> list[str]:
    """Of a workbook's sheets that hold anything, the fullest first."""
    sheets = [reading for reading in readings(path, WITH_HEADER) if reading.sheet]
    sizes = {str(sheet.sheet): sum(1 for _ in sheet.rows()) for sheet in sheets}
    return sorted(filter(sizes.__getitem__, sizes), key=lambda name: -sizes[name])


def _body(
    path: Path, header: Header, positions: dict[str, int], wanted: list[str]
) -> dict[int, list[str]]:
    named = (position for position, name in enumerate(header.names) if name.strip())
    width = max(positions.values() if header.row < 0 else named) + 1
    rows: dict[int, list[str]] = {}
    size = 0
    for number, cells in header.reading.rows():
        if number <= header.row or cells == header.names or _is_blank(cells):
            continue
        if len(cells) < width or (header.row >= 0 and not _is_blank(cells[len(header.names) :])):
            raise SufoError(
                f"{path.name}, row {number}: {len(cells)} cell(s) where "
                f"{'the header has' if header.row >= 0 else 'the study file needs'} {width}. "
                "Remove the row if it is not a report, or put quotation marks around text that "
                "holds a separator or a line break."
            )
        for name in wanted:
            if not isinstance(cells[positions[name]], str):
                raise SufoError(f"{path.name}, row {number}: {name!r} holds more than one value.")
        rows[number] = [str(cells[position]) for position in positions.values()]
        size += sum(map(len, rows[number]))
        require_rows(path.name, len(rows))
        require_size(f"{path.name}, unpacked,", size)
    if not rows:
        raise SufoError(f"{path.name} has a header but no reports.")
    return rows


def _is_blank(cells: Sequence[object]) -> bool:
    return not any(str(cell).strip() for cell in cells)


def _opening(reading: Reading) -> Opening:
    rows: Opening = []
    with suppress(QuotingError):
        for number, cells in islice(reading.rows(), HEADER_WITHIN_ROWS):
            if not _is_blank(cells):
                rows.append((number, list(map(str, cells))))
    return rows


def _find_header(path: Path, openings: dict[Reading, Opening], wanted: list[str]) -> Header:
    """The first row that names every wanted column."""
    found: list[Header] = []
    nearest: list[str] = []
    missing = wanted
    for reading, opening in openings.items():
        for number, cells in opening:
            keys = {column_key(cell) for cell in cells}
            absent = [name for name in wanted if column_key(name) not in keys]
            if not absent:
                found.append(Header(reading, number, cells))
                break
            # Row 0 holds a file's own field names, which are surely no report's cells.
            if len(absent) < len(missing) or number == 0:
                nearest, missing = cells, absent
    if not found:
        # Cells are never listed: without a header, the first row is a patient's.
        hint = did_you_mean(missing[0], nearest)
        if missing[0].isdecimal():
            hint = " To give columns by position, set header = false under [data]."
        raise SufoError(f"{path.name} has no column named {missing[0]!r} in its header.{hint}")
    _require_one_sheet(path, [header.reading for header in found])
    return found[0]


def _guess_header(path: Path, openings: dict[Reading, Opening]) -> Header:
    """The first row that is about as full as the fullest. A title above it has few cells."""
    reading, width = _steadiest(path, openings)
    rows = [(number, cells) for number, cells in openings[reading] if len(cells) == width]
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in rows]
    first = next(row for row, own in zip(rows, filled, strict=True) if 2 * own > max(filled))
    return Header(reading, *first)


def _by_position(path: Path, openings: dict[Reading, Opening], wanted: list[str]) -> Header:
    for name in wanted:
        if not (name.isdecimal() and 1 <= int(name) <= 2**14):
            raise SufoError(f"With header = false, a column is a position from 1, not {name!r}.")
    reading, width = _steadiest(path, openings)
    return Header(reading, -1, [str(n + 1) for n in range(max([width, *map(int, wanted)]))])


def _steadiest(path: Path, openings: dict[Reading, Opening]) -> tuple[Reading, int]:
    """The reading under which most rows have one width of two or more, and that width."""
    _require_one_sheet(path, [reading for reading, opening in openings.items() if opening])
    widths = Counter(
        (reading, len(cells))
        for reading, opening in openings.items()
        for _, cells in opening
        if len(cells) > 1
    )
    if not widths:
        raise SufoError(f"{path.name} has no two columns. A study needs a text and a label.")
    return max(widths, key=lambda found: (widths[found], found[1]))


def _require_one_sheet(path: Path, fitting: list[Reading]) -> None:
    if len(sheets := [repr(reading.sheet) for reading in fitting if reading.sheet]) > 1:
        raise SufoError(f"{path.name} has several sheets that fit: {some(sheets)}. Give `sheet`.")
