"""The kinds of file that an export can be."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import pandas as pd

from sufo_core.errors import SufoError
from sufo_core.files import require_writable, write_atomically
from sufo_core.hashing import file_hash
from sufo_core.review import agreement, audit, summary
from sufo_core.review.codebook import codebook
from sufo_core.spreadsheet import csv_bytes, is_our_workbook, xlsx_bytes
from sufo_core.study.format import EXPORTS
from sufo_core.study.reader import Study


@dataclass(frozen=True)
class Format:
    name: str
    media_type: str
    write: Callable[[Study | None, pd.DataFrame], bytes]  # A study adds its review's sheets.


def _workbook(study: Study | None, table: pd.DataFrame) -> bytes:
    if study is None:
        return xlsx_bytes({"Labels": table})
    counts = summary.hard_outliers(study).rename(columns=summary.category_names(study))
    more = {
        "Audit": audit.audit(study),
        "Agreement": agreement.agreement(study),
        "Controls": agreement.controls(study),
    }
    sheets = (
        {"History" if "position" in table.columns[:3] else "Verdicts": table}
        | {"Categories by model": counts}
        | {title: sheet for title, sheet in more.items() if len(sheet)}
    )
    return xlsx_bytes(sheets | {"Codebook": codebook(study, table, sheets)})


def _json_lines(_: Study | None, table: pd.DataFrame) -> bytes:
    return table.to_json(orient="records", lines=True).encode() if len(table) else b""


FORMATS = {
    ".xlsx": Format(
        "Excel", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", _workbook
    ),
    ".csv": Format("CSV", "text/csv", lambda _, table: csv_bytes(table)),
    ".parquet": Format(
        "Parquet", "application/vnd.apache.parquet", lambda _, table: table.to_parquet(index=False)
    ),
    ".jsonl": Format("JSON Lines", "application/jsonl", _json_lines),
}


def write_export(study: Study, table: pd.DataFrame, path: Path) -> None:
    data = _format_of(path).write(study, table)
    require_replaceable(study.folder, path, same_as=data)
    _write(study.folder, data, path)


def write_table(folder: Path, table: pd.DataFrame, path: Path) -> None:
    """Any other table that comes from the study or model in `folder`."""
    require_replaceable(folder, path)
    _write(folder, _format_of(path).write(None, table), path)


def require_replaceable(folder: Path, path: Path, same_as: bytes = b"") -> None:
    """A file is replaced only if it is, byte for byte, one that was exported from `folder`."""
    _format_of(path)
    log = folder / EXPORTS
    known = [sha256(same_as).hexdigest(), *(log.read_text("ascii").split() if log.exists() else [])]
    require_writable(path, "export", lambda old: file_hash(old) in known or is_our_workbook(old))


def _format_of(path: Path) -> Format:
    if (kind := FORMATS.get(path.suffix.lower())) is None:
        raise SufoError(f"Cannot write {path.name}: end its name in one of {', '.join(FORMATS)}.")
    return kind


def _write(folder: Path, data: bytes, path: Path) -> None:
    # A study on a read-only disk can still be exported.
    with suppress(OSError), (folder / EXPORTS).open("a", encoding="ascii") as hashes:
        print(sha256(data).hexdigest(), file=hashes)
    write_atomically(path, data)
