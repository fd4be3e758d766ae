"""The kinds of file that an export can be."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from sufo_core.errors import SufoError
from sufo_core.files import opens_with, require_writable, write_atomically
from sufo_core.review import agreement, summary
from sufo_core.review.codebook import codebook
from sufo_core.spreadsheet import csv_bytes, is_our_workbook, xlsx_bytes
from sufo_core.study.reader import Study

OPENINGS = [["task", "rank", "report_id"], ["task", "report_id", "position"]]


@dataclass(frozen=True)
class Format:
    name: str
    media_type: str
    write: Callable[[Study, pd.DataFrame], bytes]
    is_earlier_export: Callable[[Path], bool]


def _workbook(study: Study, table: pd.DataFrame) -> bytes:
    counts = summary.hard_outliers(study).rename(columns=summary.category_names(study))
    more = {"Agreement": agreement.agreement(study), "Controls": agreement.controls(study)}
    return xlsx_bytes(
        {"History" if "position" in table.columns[:3] else "Verdicts": table}
        | {"Categories by model": counts}
        | {title: sheet for title, sheet in more.items() if len(sheet)}
        | {"Codebook": codebook(study, table)}
    )


def _json_lines(_: Study, table: pd.DataFrame) -> bytes:
    return table.to_json(orient="records", lines=True).encode() if len(table) else b""


def _is_our_parquet(path: Path) -> bool:
    from pyarrow import ArrowInvalid, parquet

    try:
        return bool(parquet.read_schema(path).names[:3] in OPENINGS)
    except ArrowInvalid:
        return False


FORMATS = {
    ".xlsx": Format(
        "Excel",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        _workbook,
        is_our_workbook,
    ),
    ".csv": Format(
        "CSV",
        "text/csv",
        lambda _, table: csv_bytes(table),
        partial(opens_with, "|".join(",".join(names) for names in OPENINGS).encode()),
    ),
    ".parquet": Format(
        "Parquet",
        "application/vnd.apache.parquet",
        lambda _, table: table.to_parquet(index=False),
        _is_our_parquet,
    ),
    ".jsonl": Format(
        "JSON Lines",
        "application/jsonl",
        _json_lines,
        partial(opens_with, rb'\{"task":.*"(flagged_runs|listed_as)":'),
    ),
}


def write_export(study: Study, table: pd.DataFrame, path: Path) -> None:
    kind = FORMATS.get(path.suffix.lower())
    if kind is None:
        raise SufoError(f"Cannot write {path.name}: end its name in one of {', '.join(FORMATS)}.")
    require_writable(path, "export", kind.is_earlier_export)
    write_atomically(path, kind.write(study, table))
