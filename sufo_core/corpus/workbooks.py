"""Reads a workbook's sheets as Excel shows them: merged cells, leading zeros and hidden rows."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile
from zlib import error as zlib_error

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from sufo_core.corpus.cells import Reading, Rows, as_text, column_key
from sufo_core.corpus.limits import MAX_CELLS, require_size
from sufo_core.corpus.notes import Notes
from sufo_core.errors import SufoError, did_you_mean, some

ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')
HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row (?=[^>]*\bhidden="(?:1|true)")[^>]*?\br="(\d+)"')
# A number format of zeros and literal text only, such as 00000000 or "S"00\-0000.
FORMAT_PART = re.compile(r'"[^"]*"|\\.|[0 /()-]')
PADDED = re.compile(rf"(?=.*00)(?:{FORMAT_PART.pattern})+")


@dataclass
class Looks:
    """What a sheet shows beyond its values."""

    hidden_rows: list[int] = field(default_factory=list)
    padded: dict[tuple[int, int], str] = field(default_factory=dict)  # by row and column, from 0


def sheet_readings(name: str, data: bytes, wanted: str | None) -> list[Reading]:
    damaged = SufoError(f"{name} is damaged, or is not a workbook. Unpack it if it is an archive.")
    faults = (BadZipFile, zlib_error, CalamineError, ElementTree.ParseError)
    try:
        if data.startswith(ZIP):
            _require_modest_workbook(name, data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except PasswordError:
        raise SufoError(f"{name} has a password. Save a copy without one.") from None
    except faults:
        raise damaged from None

    @cache
    def load(title: str) -> tuple[list[list[Any]], Looks]:
        try:
            return _grid(book, title, partial(_xlsx_looks if data[:4] == ZIP else _xls_looks, data))
        except faults:
            raise damaged from None

    def rows(title: str, notes: Notes) -> Rows:
        grid, looks = load(title)
        if others := [repr(other) for other in book.sheet_names if other != title]:
            notes.remarks.append(f"Sheet {title!r} was read, and not {some(others)}.")
        hidden = (row for row in looks.hidden_rows if row <= len(grid))
        notes.count("hidden or filtered out in the workbook, and read all the same", hidden)
        for number, cells in enumerate(grid, start=1):
            yield number, [cell if type(cell) is str else as_text(cell) for cell in cells]

    sheets = [
        Reading(partial(rows, sheet.name), sheet.name, sheet.visible != SheetVisibleEnum.Visible)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
        if wanted is None or column_key(sheet.name) == column_key(wanted)
    ]
    if not sheets:
        hint = did_you_mean(str(wanted), book.sheet_names)
        raise SufoError(f"{name} has no sheet named {wanted!r}.{hint}")
    return sheets


def _grid(
    book: CalamineWorkbook, title: str, looks_of: Callable[[str], Looks]
) -> tuple[list[list[Any]], Looks]:
    sheet, looks = book.get_sheet_by_name(title, load_merged_cells=True), looks_of(title)
    grid: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (row, column), number_format in looks.padded.items():
        with suppress(IndexError):
            grid[row][column] = _shown(grid[row][column], number_format)
    with suppress(MergedCellsNotSupported):
        for (top, column), (bottom, _) in sheet.merged_cell_ranges:
            # Only downwards: a title or a text that is merged across columns is still one cell.
            for cells in grid[top + 1 : bottom + 1]:
                cells[column : column + 1] = grid[top][column : column + 1]
    return grid, looks


def _shown(value: Any, number_format: str) -> Any:
    if type(value) not in (int, float) or value < 0 or value % 1:
        return value
    parts = FORMAT_PART.findall(number_format)
    digits = f"{value:0{parts.count('0')}.0f}"
    spare = len(digits) - parts.count("0") + 1  # The first zero takes the digits that have none.
    places = iter([digits[:spare], *digits[spare:]])
    return "".join(next(places) if part == "0" else part.strip('"\\') for part in parts)


def _xlsx_looks(data: bytes, title: str) -> Looks:
    """Calamine gives only values, and a library that gives the rest is seven times slower."""
    with ZipFile(io.BytesIO(data)) as archive:

        def elements(part: str, path: str) -> Iterator[dict[str, str]]:
            if part in archive.namelist():
                for element in ElementTree.fromstring(archive.read(part)).iterfind(path):
                    yield {key.rpartition("}")[2]: value for key, value in element.items()}

        links = {one["Id"]: one["Target"] for one in elements("xl/_rels/workbook.xml.rels", "*")}
        sheets = {one["name"]: one["id"] for one in elements("xl/workbook.xml", "{*}sheets/*")}
        part = "xl/" + links.get(sheets.get(title, ""), "").lstrip("/").removeprefix("xl/")
        if part not in archive.namelist():
            return Looks()
        formats = {
            one["numFmtId"]: code
            for one in elements("xl/styles.xml", "{*}numFmts/*")
            if (code := _padding(one["formatCode"]))
        }
        styles = [one.get("numFmtId") for one in elements("xl/styles.xml", "{*}cellXfs/*")]
        xml = archive.read(part)
    looks = Looks(list(map(int, HIDDEN_ROW.findall(xml))) if b"hidden=" in xml else [])
    if padded := {b"%d" % at: formats[own] for at, own in enumerate(styles) if own in formats}:
        styled = rb'<(?:\w+:)?c (?=[^>]*\bs="(%b)")[^>]*?\br="([A-Z]+)(\d+)"' % b"|".join(padded)
        for style, letters, row in re.findall(styled, xml):
            looks.padded[int(row) - 1, _column_number(letters) - 1] = padded[style]
    return looks


def _xls_looks(data: bytes, title: str) -> Looks:
    import xlrd

    looks = Looks()
    with suppress(xlrd.XLRDError, xlrd.compdoc.CompDocError):
        book = xlrd.open_workbook(
            file_contents=data, formatting_info=True, on_demand=True, logfile=io.StringIO()
        )
        sheet = book.sheet_by_name(title)
        looks.hidden_rows = sorted(
            row + 1 for row, info in sheet.rowinfo_map.items() if info.hidden
        )
        codes = {key: _padding(own.format_str or "") for key, own in book.format_map.items()}
        for row in range(sheet.nrows):
            for column, cell in enumerate(sheet.row(row)):
                if code := codes.get(book.xf_list[cell.xf_index].format_key):
                    looks.padded[row, column] = code
    return looks


def _padding(number_format: str) -> str | None:
    positive = number_format.partition(";")[0]
    return positive if PADDED.fullmatch(positive) and "0" in FORMAT_PART.findall(positive) else None


@cache
def _column_number(letters: bytes) -> int:
    return sum(int(26**at) * (letter - 64) for at, letter in enumerate(letters[::-1]))


def _require_modest_workbook(name: str, data: bytes) -> None:
    """A sheet is held as a full grid, so one far-off cell could take all the memory."""
    with ZipFile(io.BytesIO(data)) as archive:
        require_size(f"{name}, unpacked,", sum(part.file_size for part in archive.infolist()))
        for part in archive.namelist():
            width = height = 0
            for cell in FILLED_CELL.finditer(archive.read(part) if "worksheets/" in part else b""):
                width, height = max(width, _column_number(cell[1])), max(height, int(cell[2]))
                if width * height > MAX_CELLS:
                    raise SufoError(f"{name} has a sheet over the limit of {MAX_CELLS:,} cells.")
