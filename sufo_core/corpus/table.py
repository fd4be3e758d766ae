"""Reads the wanted columns of a table, every cell as text, whatever kind of file holds it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sufo_core.corpus.cells import Layout, Rows, column_key, filled, is_rule, shape
from sufo_core.corpus.header import Header, find_header
from sufo_core.corpus.limits import MAX_MEBIBYTES, MAX_ROWS, require_rows, require_size
from sufo_core.corpus.notes import Notes
from sufo_core.corpus.texts import plain_lines
from sufo_core.errors import SufoError
from sufo_core.spreadsheet import unguarded

UNKNOWN_LAYOUT = Layout()
REDCAP_INSTRUMENT = "redcap repeat instrument"
FOOTER = re.compile(
    r"\(?[\d,.]+ (rows?|row\(s\)|records?|zeilen|lignes|filas)\b.*|page \d+( of \d+)?|"
    r"(completion time|elapsed|time|(run|printed|generated|exported) (on|by|at))\b.*\d.*|"
    r"\W*end of (report|file|data)\W*|\x1a",
    re.IGNORECASE,
)
TOTAL = re.compile(r"(?i)(grand |sub-?)?(totals?|sum|summe|gesamt|count)\b[\w ]{0,20}?[\W\d]*")
FIGURE = re.compile(r"(?i)(n ?= ?)?[\d\W]+(rows|records|reports|cases)?")
LONGEST_FOOTER, SHAPES_SAMPLED = 300, 200


def read_table(
    path: Path,
    columns: Sequence[str],
    layout: Layout = UNKNOWN_LAYOUT,
    *,
    every_column: bool = False,
    notes: Notes | None = None,
) -> pd.DataFrame:
    """The named columns, indexed by row number as a spreadsheet shows it.

    With `every_column` the others come too, in the file's order; `columns` may then be empty.
    `notes` is told of each row that is passed over or mended.
    """
    return next(table_chunks(path, columns, layout, notes or Notes(), every_column=every_column))


def table_chunks(
    path: Path,
    columns: Sequence[str],
    layout: Layout,
    notes: Notes,
    *,
    every_column: bool = False,
    rows: int | None = None,
) -> Iterator[pd.DataFrame]:
    """What `read_table` gives, so many rows at a time."""
    wanted = list(dict.fromkeys(columns))
    header = find_header(path, wanted, layout, notes)
    keys = [column_key(name) for name in header.names]
    for name in wanted:
        if keys.count(column_key(name)) > 1:
            raise SufoError(f"{path.name} has two columns named {name!r}. Rename one.")
    positions = {name: keys.index(column_key(name)) for name in wanted}
    needed = list(positions.values())
    # REDCap's own columns say which rows belong together.
    if every_column or REDCAP_INSTRUMENT in keys:
        for position, name in enumerate(" ".join(name.split()) for name in header.names):
            if name and position not in needed:
                positions[f"{name} ({position + 1})" if name in positions else name] = position
        positions = dict(sorted(positions.items(), key=lambda named: named[1]))

    def chunk() -> pd.DataFrame:
        table = {
            name: _column(found[at :: len(places)], header) for at, name in enumerate(positions)
        }
        frame = pd.DataFrame(table).set_axis(numbers[:])
        del numbers[:], found[:]
        return frame

    places, size, count = list(positions.values()), 0, 0
    numbers: list[int] = []
    found: list[str] = []  # row after row: a list for each would keep the garbage collector busy
    for count, (number, cells) in enumerate(body_rows(path.name, header, needed, notes), start=1):
        own = [cells[place] for place in places]
        try:
            size += len("".join(own))
        except TypeError:
            place = f"{path.name}, row {number}"
            _require_one_value(place, dict(zip(positions, own, strict=True)), wanted)
            size += len("".join(own := list(map(str, own))))
        if count > MAX_ROWS or size > MAX_MEBIBYTES * 2**20:
            require_rows(path.name, count)
            require_size(f"{path.name}, unpacked,", size)
        if len(numbers) == rows:
            yield chunk()
        numbers.append(number)
        found += own
    if not count:
        raise SufoError(f"{path.name} has a header but no reports.")
    yield chunk()


def body_rows(name: str, header: Header, needed: Sequence[int], notes: Notes) -> Rows:
    """The rows of the table itself, each with a cell for every column, as the file has them.

    `needed` are the positions of the columns that the study reads.
    """
    named = (position for position, title in enumerate(header.names) if title.strip())
    width = max(needed if header.row < 0 and needed else named) + 1
    headings: list[list[str]] = []  # as they stand in the file, to know them when they come again
    heading_cells: set[str] = set()
    first_shapes: set[str] = set()
    is_padded = follows_gap = False
    full, sampled = len(header.names), header.row + SHAPES_SAMPLED
    for number, cells in header.reading.rows(notes):
        if number > sampled and len(cells) == full > 1 and not is_padded and cells[1]:
            # Nearly every row is plainly a report, which is quicker to see than what it is not.
            first = str(cells[0])
            if first[:1].isalnum() and not TOTAL.match(first) and first not in heading_cells:
                follows_gap = False
                yield number, cells
                continue
        if number > header.row and is_padded:
            cells = [cell.rstrip() for cell in cells]
        own = filled(cells)
        if number <= header.row:
            headings = [*headings[-1:], own]
            heading_cells.update(cells[:1])
            if own and number < header.row:
                notes.count("above the header, not used", [number])
            continue
        if reason := _no_report(own, headings, width, follows_gap=follows_gap):
            notes.count(f"{reason}, not used", [number])
            # A client that draws a rule under the header also pads the cells to its width.
            is_padded |= number == header.row + 1 and header.reading.is_delimited and is_rule(own)
            follows_gap = True
            continue
        follows_gap = False
        if len(cells) < width and _only_ends_early(cells, needed, first_shapes):
            notes.count("with cells missing at the end, which were read as empty", [number])
        elif len(cells) < width or (header.row >= 0 and filled(cells[full:])):
            raise SufoError(
                f"{name}, row {number}: {len(cells)} cell(s) where "
                f"{'the header has' if header.row >= 0 else 'the study file needs'} {width}. "
                "Remove the row if it is not a report, or put quotation marks around text that "
                "holds a separator or a line break."
            )
        elif number <= sampled:
            first_shapes.add(shape(str(cells[0])))
        yield number, cells + [""] * (full - len(cells))


def _no_report(own: list[str], headings: list[list[str]], width: int, *, follows_gap: bool) -> str:
    """What a row with these filled cells is, if it is no report."""
    if not own:
        return "with nothing in any cell"
    first = own[0]
    if first[0] in "-=_+|:" and is_rule(own):
        return "of dashes"
    if own in headings:
        return "with the header again"
    if len(first) > LONGEST_FOOTER:
        return ""
    if len(own) == 1 < width and (FOOTER.fullmatch(first) or (follows_gap and " " in first)):
        return "with a footer or a remark"
    if TOTAL.fullmatch(first) and all(map(FIGURE.fullmatch, own[1:])):
        return "of totals"
    return ""


def _only_ends_early(cells: list[str], needed: Sequence[int], first_shapes: set[str]) -> bool:
    """Excel omits the separators of empty last cells. A line of a report looks much the same."""
    sort = shape(cells[0])
    if len(cells) < 2:
        return False
    if not first_shapes:
        return sort != "words" or len(cells) > max(needed, default=0)
    has_ids = all("9" in other for other in first_shapes)
    return (
        ("9" in sort) if has_ids else sort in first_shapes and len(cells) > max(needed, default=0)
    )


def _require_one_value(place: str, cells: dict[str, Any], wanted: list[str]) -> None:
    for name in wanted:
        if not isinstance(cells[name], str):
            raise SufoError(
                f"{place}: {name!r} holds more than one value. SUFO takes one text, and one label "
                "for each task: for several labels a report, make a yes/no column for each."
            )


def _column(cells: list[str], header: Header) -> pd.Series:
    column = pd.Series(cells, dtype="str")
    if header.reading.is_delimited and column.str.startswith("'").any():
        column = column.map(unguarded)
    return column.map(plain_lines) if any("\r" in cell for cell in cells) else column
