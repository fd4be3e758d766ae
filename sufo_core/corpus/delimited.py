"""Reads text whose cells are set apart by a separator, or stand in columns under a rule."""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise

from sufo_core.corpus.cells import Layout, Lines, Reading, Rows, shape
from sufo_core.corpus.limits import HEADER_WITHIN_ROWS, MAX_MEBIBYTES
from sufo_core.corpus.notes import Notes
from sufo_core.errors import SufoError

SEPARATORS = ",;\t|"
QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')
LINES_COMPARED, OPENING_CHARACTERS = 6, 10_000
COLUMN_RULE = re.compile(r"-+( +-+)+\s*")


class QuotingError(SufoError):
    """Under the wrong separator, any file may seem to have this fault."""


def delimited_readings(name: str, text: Lines, layout: Layout) -> list[Reading]:
    for number, line in enumerate(islice(text(), HEADER_WITHIN_ROWS)):
        # Further down, such a line is part of a report.
        if number and COLUMN_RULE.fullmatch(line) and not _is_separated(text, number):
            return [Reading(partial(_aligned_rows, text, line), is_delimited=True)]
    if not layout.header and all("\t" in line for line in text() if line.strip()):
        # Sentence pairs come so, with no quoting and any number of further cells.
        return [Reading(partial(_tabbed_rows, text), is_delimited=True)]
    return [
        Reading(partial(_rows, name, text, separator, layout), is_delimited=True)
        for separator in SEPARATORS
    ]


def last_row(text: str) -> int:
    """The number of the row in which this start of a file ends."""
    separator = max(SEPARATORS, key=text[:OPENING_CHARACTERS].partition('"')[0].count)
    csv.field_size_limit(MAX_MEBIBYTES * 2**20)
    return sum(1 for _ in csv.reader(io.StringIO(text + ".", newline=""), delimiter=separator))


def _is_separated(text: Lines, lines: int) -> bool:
    return any(mark in line for line in islice(text(), lines) for mark in SEPARATORS)


def _tabbed_rows(text: Lines, notes: Notes) -> Rows:
    return enumerate((_split(line, "\t") for line in text()), start=1)


def _aligned_rows(text: Lines, rule: str, notes: Notes) -> Rows:
    starts = [dashes.start() for dashes in re.finditer("-+", rule)]
    for number, line in enumerate(text(), start=1):
        if any(line[start - 1 : start].strip() for start in starts[1:]):
            yield number, [line.strip()]  # It runs across the columns, as a footer does.
        else:
            cells = [line[start:end] for start, end in pairwise([*starts, len(line)])]
            yield number, [cell.strip() for cell in cells if cell]


def _rows(name: str, text: Lines, separator: str, layout: Layout, notes: Notes) -> Rows:
    """As the csv module reads them, except where a file was written with no quoting at all.

    There a cell that opens with a quotation mark would swallow the rows that follow.
    """
    csv.field_size_limit(MAX_MEBIBYTES * 2**20)
    lines, number, width = text(), 0, 0
    taken: list[str] = []  # the lines of the row being read
    returned: list[str] = []  # lines to read again, the next one last

    def feed() -> Iterator[str]:
        while line := returned.pop() if returned else next(lines, ""):
            taken.append(line)
            yield line

    def reader() -> Iterator[list[str]]:
        skips = not layout.keep_spaces
        return csv.reader(feed(), delimiter=separator, skipinitialspace=skips, strict=True)

    rows = reader()
    while True:
        number += 1
        taken.clear()
        try:
            cells, fault = next(rows), ""
        except StopIteration:
            return
        except csv.Error as error:
            cells, fault = [], str(error)
        swallows_rows = len(taken) > 1 and taken[0].count(separator) == taken[-1].count(separator)
        swallows_tabs = separator == "\t" and len(cells) < width == taken[0].count("\t") + 1
        if fault or swallows_rows or swallows_tabs:
            is_cut_off = len(taken) == 1 and "end of data" in fault and separator != "\t"
            if not is_cut_off and _are_whole_rows(taken, separator, width, is_valid=not fault):
                cells = _split(taken[0], separator)
                returned.extend(reversed(taken[1:]))
                rows = reader()
                notes.count("with a stray quotation mark, read as part of the text", [number])
            elif fault:
                raise QuotingError(
                    f"{name}, row {number}: a quotation mark is not closed, or not doubled inside "
                    "quoted text."
                )
        width = len(cells) if len(cells) > 1 else width
        yield number, cells


def _are_whole_rows(lines: list[str], separator: str, width: int, *, is_valid: bool) -> bool:
    """Whether these lines are rows in their own right, and not one row's quoted text.

    Where they are also valid as one row, it takes ids, or many lines, to say otherwise.
    """
    marks = lines[0].count(separator)
    if not marks or width not in (0, marks + 1):
        return False
    whole = [line for line in lines if line.strip()]
    while not is_valid and separator not in whole[-1] and '"' not in whole[-1]:
        whole.pop()  # A quotation that is never closed runs on into the footer.
    if any(line.count(separator) != marks for line in whole):
        return False
    rows = [_split(line, separator) for line in whole[:LINES_COMPARED]]
    columns = ([shape(cell) for cell in column] for column in zip(*rows, strict=True))
    # Ids or labels: a word or a number in every row.
    plain = [sorts for sorts in columns if not any(s in ("", "words") or '"' in s for s in sorts)]
    if not is_valid or any(all("9" in sort for sort in sorts) for sorts in plain):
        return True
    is_like = all(("9" in shape(cells[0])) == ("9" in shape(rows[0][0])) for cells in rows)
    return is_like and (separator == "\t" or (bool(plain) and len(rows) > 3))


def _split(line: str, separator: str) -> list[str]:
    return [
        cell[1:-1].replace('""', '"') if QUOTED_CELL.fullmatch(cell) else cell.lstrip(" ")
        for cell in line.rstrip("\r\n").split(separator)
    ]
