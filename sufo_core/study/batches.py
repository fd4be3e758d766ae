"""Batches: new reports that a study's models have labelled, kept for review."""

from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from functools import cached_property, lru_cache
from pathlib import Path

import pandas as pd
from pydantic import ConfigDict

from sufo_core.errors import SufoError, did_you_mean
from sufo_core.hashing import digest
from sufo_core.study.format import BATCHES, Key, Record

ACCEPTED, REVIEW = "accepted", "review"
RECORD, REPORTS, ANSWERS = "batch.json", "reports.parquet", "answers.parquet"
MAX_NAME_CHARACTERS = 100
KEPT = "kept:"  # before the name of each of the user's own columns, which may be any of ours


class Reason(Enum):
    """Why an answer is not accepted."""

    BLANK = "blank text"
    UNUSUAL = "unlike the training reports"
    NO_FINDING = "no finding"
    UNSURE = "unsure"


class TaskModel(Record):
    """The model that answers one task."""

    model_config = ConfigDict(ser_json_inf_nan="constants")  # A score may be undefined.

    task: str
    column: str
    kind: str
    labels: list[str]
    model: str
    fold: int  # whose model answers reports that are new to the study
    run: Key
    test_scores: dict[str, float]
    test_reports: int


class BatchRecord(Record):
    name: str
    made: datetime
    revision: int  # of the study, whose names it uses
    accuracy: float
    models: dict[str, TaskModel]  # by task


@dataclass(frozen=True)
class Batch:
    folder: Path

    @cached_property
    def record(self) -> BatchRecord:
        return BatchRecord.model_validate_json((self.folder / RECORD).read_bytes())

    @cached_property
    def answers(self) -> pd.DataFrame:
        """A row for each task and report, in the table's order. It holds no text."""
        return pd.read_parquet(self.folder / ANSWERS)

    def reports(self, ids: list[str]) -> pd.DataFrame:
        """Rows (report_id, text, second, text_hash, key, kept columns), of these ids alone."""
        wanted = [("report_id", "in", ids or [""])]
        return pd.read_parquet(self.folder / REPORTS, filters=wanted)


def kept_name(column: str) -> str:
    return column.removeprefix(KEPT)


def batch_folder(study_folder: Path, name: str) -> Path:
    return study_folder / BATCHES / digest(name.strip())


def require_new_batch(study_folder: Path, name: str) -> None:
    if not 0 < len(name.strip()) <= MAX_NAME_CHARACTERS:
        raise SufoError(f"A batch needs a name, of at most {MAX_NAME_CHARACTERS} characters.")
    if batch_folder(study_folder, name).exists():
        raise SufoError(f"The study has a batch named {name!r}. Choose another name.")


def batches(study_folder: Path) -> dict[str, Batch]:
    """By name, the oldest first."""
    found = [
        _batch(path.parent, path.stat().st_mtime_ns)
        for path in study_folder.glob(f"{BATCHES}/[!.]*/{RECORD}")
    ]
    return {one.record.name: one for one in sorted(found, key=lambda one: one.record.made)}


def named_batch(study_folder: Path, name: str) -> Batch:
    if name not in (known := batches(study_folder)):
        raise SufoError(f"The study has no batch named {name!r}.{did_you_mean(name, known)}")
    return known[name]


@lru_cache(maxsize=32)
def _batch(folder: Path, _modified: int) -> Batch:
    """A batch never changes, so it is read once."""
    return Batch(folder)
