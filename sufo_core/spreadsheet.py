"""CSV in which users' text stays text when a spreadsheet opens it."""

import re

import pandas as pd

FORMULA = re.compile(r"\s*[=+\-@]")
HARMLESS = re.compile(r"[+-]|[+-]?[0-9]+(\.[0-9]+)?")


def to_csv(table: pd.DataFrame) -> str:
    texts = table.select_dtypes(exclude="number").columns
    guarded = table.assign(**{column: table[column].map(_as_text) for column in texts})
    return guarded.to_csv(index=False, lineterminator="\n", float_format="%.6g")


def csv_bytes(table: pd.DataFrame) -> bytes:
    text = to_csv(table)
    # Excel needs the byte-order mark to read UTF-8; plain ASCII is better off without it.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and FORMULA.match(cell) and not HARMLESS.fullmatch(cell):
        return f"'{cell}"
    return cell
