"""CSV and XLSX in which users' text stays text when a spreadsheet opens it."""

import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

import pandas as pd

from sufo_core.errors import SufoError

FORMULA = re.compile(r"\s*[=+\-@]")
HARMLESS = re.compile(r"[+-]|[+-]?[0-9]+(\.[0-9]+)?")
MAX_ROWS, MAX_CELL = 1_048_575, 32_767  # Excel's, below a header and in UTF-16 units
# A spreadsheet drops this when it saves, so a workbook with someone's edits is never replaced.
ZIP_COMMENT = b"Written by SUFO"


def to_csv(table: pd.DataFrame) -> str:
    texts = table.select_dtypes(exclude="number").columns
    guarded = table.copy()
    for column in texts:
        if any(_as_text(cell) is not cell for cell in table[column].unique()):
            guarded[column] = table[column].map(_as_text)
    guarded = guarded.rename(columns=_as_text)
    return guarded.to_csv(index=False, lineterminator="\n", float_format="%.6g")


def csv_bytes(table: pd.DataFrame) -> bytes:
    text = to_csv(table)
    # Excel needs the byte-order mark to read UTF-8; plain ASCII is better off without it.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def xlsx_bytes(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    from xlsxwriter import Workbook

    if max(map(len, sheets.values())) > MAX_ROWS:
        raise SufoError(f"A sheet holds at most {MAX_ROWS:,} rows. Choose another format.")
    written = io.BytesIO()
    # In memory, or the text would pass through temporary files.
    with Workbook(written, {"in_memory": True}) as book:
        looks = {
            "header": book.add_format({"bold": True, "bg_color": "#DCE9F2", "bottom": 1}),
            "text": book.add_format({"num_format": "@", "valign": "top"}),
            "long": book.add_format({"valign": "top"}),  # As "@", old versions show ####.
            "share": book.add_format({"num_format": "0.000", "valign": "top"}),
        }
        for title, table in sheets.items():
            _fill(book.add_worksheet(title), table, looks)
    with ZipFile(written, "a") as archive:
        archive.comment = ZIP_COMMENT
    return written.getvalue()


def is_our_workbook(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return archive.comment == ZIP_COMMENT


def unguarded(cell: str) -> str:
    """A CSV cell without the apostrophe that kept it from being a formula."""
    return cell[1:] if cell.startswith("'") and _needs_guard(cell[1:]) else cell


def _needs_guard(cell: str) -> bool:
    return bool(FORMULA.match(cell)) and not HARMLESS.fullmatch(cell)


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _needs_guard(cell) else cell


def _fill(sheet: Any, table: pd.DataFrame, looks: Mapping[str, Any]) -> None:
    columns = list(_columns_that_fit(table))
    for column, (title, cells) in enumerate(columns):
        widest = max((len(cell) for cell in cells if isinstance(cell, str)), default=0)
        sheet.set_column(column, column, min(max(widest, len(title) + 2) + 2, 60))
        sheet.write_string(0, column, title, looks["header"])
        for row, cell in enumerate(cells, start=1):
            if pd.isna(cell) or cell == "":
                continue
            if isinstance(cell, str):
                sheet.write_string(row, column, cell, looks["text" if len(cell) < 256 else "long"])
            else:
                sheet.write_number(
                    row, column, cell, looks["share" if isinstance(cell, float) else "long"]
                )
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), len(columns) - 1)


def _columns_that_fit(table: pd.DataFrame) -> Iterator[tuple[str, list[Any]]]:
    """A text too long for a cell goes on in further columns."""
    for title, column in table.items():
        pieces = [_pieces(cell) for cell in column.tolist()]
        for part in range(max(map(len, pieces), default=1)):
            name = f"{title}, part {part + 1}" if part else str(title)
            yield name, [own[part] if part < len(own) else "" for own in pieces]


def _pieces(cell: Any) -> list[Any]:
    if not isinstance(cell, str) or len(cell) <= MAX_CELL // 2:
        return [cell]
    size = MAX_CELL if max(cell) <= "\uffff" else MAX_CELL // 2
    return [cell[start : start + size] for start in range(0, len(cell), size)]
