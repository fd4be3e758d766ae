"""Turns bytes into text: a table's, or one file a report."""

import codecs
from pathlib import Path

import chardet
import pandas as pd

from sufo_core.corpus.limits import require_size
from sufo_core.corpus.notes import Notes
from sufo_core.errors import SufoError, some

UNICODE = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
CODE_PAGES = (*(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))), "gb18030", "big5")
OUT_OF_SCOPE = {b"%PDF-": "a PDF", b"MSH|": "HL7", b"FHS|": "HL7", b"BHS|": "HL7"}


def find_encoding(data: bytes) -> str | None:
    """None for bytes that are not text."""
    if not is_wide(data):
        # No detector notices UTF-8 with a bad byte, and every accent would be garbled for it.
        readable = data.decode(errors="ignore")
        accents = len(readable) - len(readable.encode("ascii", "ignore"))
        if len(data) - len(readable.encode()) <= accents:
            return "utf-8"
        data = data.replace(b"\0", b"")  # OCR leaves these, and they would pass for binary.
    found = chardet.detect(data, max_bytes=len(data), include_encodings=UNICODE + CODE_PAGES)
    return found["encoding"]


def is_wide(data: bytes) -> bool:
    """Whether it starts as UTF-16 or UTF-32 does."""
    return data.startswith((codecs.BOM_LE, codecs.BOM_BE)) or b"\0" in data[:4]


def note_encoding(encoding: str, notes: Notes) -> None:
    remark = f"The text was read as {encoding}. If its letters look wrong, set `encoding`."
    if not encoding.lower().startswith("utf") and remark not in notes.remarks:
        notes.remarks.append(remark)


def require_in_scope(name: str, data: bytes) -> None:
    opening = data[:16].removeprefix(codecs.BOM_UTF8).lstrip()
    for start, kind in OUT_OF_SCOPE.items():
        if opening.startswith(start):
            raise out_of_scope(name, kind)


def out_of_scope(name: str, kind: str) -> SufoError:
    return SufoError(
        f"{name} is {kind}, which SUFO does not read. Export the reports as plain text, in a "
        "table with one report a row."
    )


def plain_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_folder(folder: Path, names: pd.Series, encoding: str | None, notes: Notes) -> pd.Series:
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

    def read(row: object, path: Path) -> str:
        require_in_scope(f"The file of row {row}", data := path.read_bytes())
        if not (own := encoding or find_encoding(data)):
            raise SufoError(f"The file of row {row} is not plain text. Save it in UTF-8.")
        try:
            text = data.decode(own)
        except UnicodeError:
            raise not_in_encoding(f"The file of row {row}", own) from None
        if not encoding:
            note_encoding(own, notes)
        return plain_lines(text.removeprefix("\ufeff"))

    paths = {row: find(typed) for row, typed in names.items() if typed.strip()}
    found = {row: path for row, path in paths.items() if path}
    if lacking := [str(row) for row in paths if row not in found]:
        raise SufoError(f"{folder} has no file for column {names.name!r} of row {some(lacking)}.")
    require_size(str(folder), sum(path.stat().st_size for path in found.values()))
    texts = {row: read(row, path) for row, path in found.items()}
    return pd.Series(texts, dtype="str").reindex(names.index, fill_value="")


def not_in_encoding(place: str, encoding: str) -> SufoError:
    return SufoError(
        f"{place} has a byte that is not {encoding.upper()}, so its text may be damaged. Retype "
        "it and save the file in UTF-8, or set `encoding` if the whole file has another."
    )
