"""Finds a table in a file: its separator or sheet, and the row that names its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path

from sufo_core.corpus.cells import Layout, Reading, column_key, filled, is_rule, shape
from sufo_core.corpus.delimited import QuotingError
from sufo_core.corpus.limits import HEADER_WITHIN_ROWS
from sufo_core.corpus.notes import Notes
from sufo_core.corpus.readings import readings
from sufo_core.errors import SufoError, did_you_mean, some
from sufo_core.spreadsheet import unguarded

Opening = dict[int, list[str]]  # a file's first rows that hold anything, by number
LONG_CELL = 40
# "Run on:", "Run by: export job", a date or a number.
NO_NAME = re.compile(r":(\s|$)|^[\W\d]+$")


@dataclass(frozen=True)
class Header:
    reading: Reading
    row: int  # -1 in a file that has none, whose columns go by their positions from 1
    names: list[str]


def find_header(path: Path, wanted: Sequence[str], layout: Layout, notes: Notes) -> Header:
    """By the `wanted` columns' names or, with none, by the looks of the rows."""
    openings = {one: _opening(one, layout) for one in readings(path, layout, notes)}
    shown = {one: rows for one, rows in openings.items() if rows and not one.is_hidden}
    if not layout.header:
        return _by_position(path, shown or openings, wanted)
    if wanted:
        return _by_names(path, openings, wanted, layout)
    return _by_looks(path, shown or openings, layout)


def sheet_names(path: Path, layout: Layout) -> list[str]:
    """Of a workbook's sheets that hold anything: the fullest first, and hidden ones last."""
    sheets = [reading for reading in readings(path, layout, Notes()) if reading.sheet]
    if len(sheets) == 1:
        return [str(sheets[0].sheet)]
    sizes = {one: sum(len("".join(cells)) for _, cells in one.rows(Notes())) for one in sheets}
    ranked = sorted(sheets, key=lambda one: (one.is_hidden, -sizes[one]))
    return [str(one.sheet) for one in ranked if sizes[one]]


def _opening(reading: Reading, layout: Layout) -> Opening:
    rows: Opening = {}
    with suppress(QuotingError):
        limit = HEADER_WITHIN_ROWS + (layout.header_row or 0)
        for number, cells in islice(reading.rows(Notes()), limit):
            if filled(cells) and not is_rule(cells):
                rows[number] = [unguarded(str(cell)) for cell in cells]
            if number == 0:  # It holds a file's own field names.
                return {0: list(map(str, cells))}
    return rows


def _names(opening: Opening, row: int) -> list[str]:
    """A header over two rows takes from the upper one the names that it lacks or repeats."""
    own, upper = opening[row], opening.get(row - 1, [])
    if len(filled(upper)) < 2 or any(map(NO_NAME.search, upper)):
        return own
    upper = upper + [""] * (len(own) - len(upper))
    spanning = list(accumulate(upper, lambda left, cell: cell.strip() or left, initial=""))[1:]
    repeats = Counter(map(column_key, own))

    def name(cell: str, above: str, span: str) -> str:
        if not cell.strip():
            return above
        return f"{span} {cell}".strip() if repeats[column_key(cell)] > 1 else cell

    return list(map(name, own + [""] * (len(upper) - len(own)), upper, spanning))


def _by_names(
    path: Path, openings: dict[Reading, Opening], wanted: Sequence[str], layout: Layout
) -> Header:
    """The first row that names every wanted column."""
    found: list[Header] = []
    nearest: list[str] = []
    missing = wanted
    for reading, opening in openings.items():
        for number in (n for n in opening if n == 0 or layout.header_row in (None, n)):
            names = _names(opening, number)
            keys = set(map(column_key, names))
            absent = [name for name in wanted if column_key(name) not in keys]
            if not absent:
                found.append(Header(reading, number, names))
                break
            if len(absent) < len(missing) or number == 0:
                nearest, missing = opening[number], absent
    if not found:
        # Cells are never listed: without a header, the first row is a patient's.
        hint = did_you_mean(missing[0], nearest)
        if missing[0].isdecimal():
            hint = " To give columns by position, set header = false under [data]."
        raise SufoError(f"{path.name} has no column named {missing[0]!r} in its header.{hint}")
    found = [header for header in found if not header.reading.is_hidden] or found
    _require_one_sheet(path, [header.reading for header in found])
    return found[0]


def _by_looks(path: Path, openings: dict[Reading, Opening], layout: Layout) -> Header:
    """Of the rows above the first report, the one that is most like a row of names."""
    reading, width = _steadiest(path, openings)
    opening = openings[reading]
    if given := layout.header_row:
        if 0 not in opening and len(filled(opening.get(given, []))) < 2:
            raise SufoError(f"{path.name}, row {given}, names no columns. Change `header_row`.")
        return Header(
            reading, *((0, opening[0]) if 0 in opening else (given, _names(opening, given)))
        )
    full = max(len(filled(cells)) for cells in opening.values() if len(cells) >= width)
    scores: dict[int, int] = {}
    for number, cells in opening.items():
        names = _names(opening, number)
        if len(names) < width or len(filled(cells)) < 2:
            continue
        below = [row for at, row in opening.items() if at > number and row != cells]
        typical = sum(_is_typical(cell, at, below) for at, cell in enumerate(cells))
        if 2 * typical > len(filled(cells)) and (scores or 2 * len(filled(cells)) > full):
            break
        completes = len(filled(names)) > len(filled(opening.get(number - 1, [])))
        own = {*filled(names if completes else cells)}
        if 2 * len(own) > full:
            unlike = typical + sum(bool(NO_NAME.search(name)) for name in own)
            scores[number] = len(own) - 2 * unlike
    else:
        # Too few reports to tell them by.
        scores = dict(islice(scores.items(), 1))
    if not scores:
        raise no_header()
    row = max(scores, key=lambda number: (scores[number], number))
    return Header(reading, row, _names(opening, row))


def no_header() -> SufoError:
    return SufoError(
        "The table seems to have no header. Add a row that names its columns or, if it has one, "
        "set `header_row`."
    )


def _is_typical(cell: str, position: int, below: list[list[str]]) -> bool:
    """Whether a cell is like those in the lower half of its column."""
    column = filled([row[position] for row in below[len(below) // 2 :] if position < len(row)])
    if not (cell := cell.strip()) or not column:
        return False
    if (sort := shape(cell)) == "words" and cell not in column:
        lengths = sorted(map(len, column))
        return lengths[-1] >= LONG_CELL and len(cell) >= min(LONG_CELL, lengths[0])
    return cell in column or ("9" in sort and sort in map(shape, column))


def _by_position(path: Path, openings: dict[Reading, Opening], wanted: Sequence[str]) -> Header:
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
        for cells in opening.values()
        if len(cells) > 1
    )
    if not widths:
        raise SufoError(f"{path.name} has no two columns. A study needs a text and a label.")
    # By share, since the wrong separator cuts reports into more rows; a few rows prove little.
    return max(widths, key=lambda one: (widths[one] / (len(openings[one[0]]) + 2), one[1]))


def _require_one_sheet(path: Path, fitting: list[Reading]) -> None:
    if len(sheets := [repr(reading.sheet) for reading in fitting if reading.sheet]) > 1:
        raise SufoError(f"{path.name} has several sheets that fit: {some(sheets)}. Set `sheet`.")
