"""Turns files into text: a table's, or one file a report."""

import logging
from pathlib import Path

import pandas as pd
from bs4 import UnicodeDammit

from sufo_core.corpus.limits import require_size
from sufo_core.errors import SufoError, some

ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "windows-1252")

# Its warning about bytes that do not decode would stand beside our own message.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def decode(data: bytes) -> str | None:
    """None for bytes that are not text."""
    if not data:
        return ""
    # By byte-order mark, else the first that decodes: guessing by looks garbles noisy OCR text.
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    if decoded.contains_replacement_characters or decoded.original_encoding not in ENCODINGS:
        return None
    return plain_lines(decoded.unicode_markup or "")


def plain_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_folder(folder: Path, names: pd.Series) -> pd.Series:
    """The text of the file that each row names, with or without .txt, in any letter case."""
    if not folder.is_dir():
        raise SufoError(f"There is no folder of reports at {folder}.")
    # Looked up among the folder's own files, so that a cell cannot name one outside it.
    files = {p.relative_to(folder).as_posix(): p for p in sorted(folder.rglob("*")) if p.is_file()}
    files = {name.casefold(): path for name, path in files.items()} | files

    def find(typed: str) -> Path | None:
        name = typed.strip().replace("\\", "/")
        spellings = (name, f"{name}.txt", name.casefold(), f"{name.casefold()}.txt")
        return next((files[spelling] for spelling in spellings if spelling in files), None)

    paths = {row: find(typed) for row, typed in names.items() if typed.strip()}
    found = {row: path for row, path in paths.items() if path}
    if lacking := [str(row) for row in paths if row not in found]:
        raise SufoError(f"{folder} has no file for column {names.name!r} of row {some(lacking)}.")
    require_size(str(folder), sum(path.stat().st_size for path in found.values()))
    texts = {row: decode(path.read_bytes()) for row, path in found.items()}
    if unread := [str(row) for row, text in texts.items() if text is None or "\0" in text]:
        raise SufoError(f"The file of row {some(unread)} is not plain text. Save it in UTF-8.")
    return pd.Series(texts, dtype="str").reindex(names.index, fill_value="")
