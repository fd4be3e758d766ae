"""The reports of a study: ids, texts, groups and each task's labels."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from sufo_core.config.settings import Settings
from sufo_core.config.study_file import read_study_file
from sufo_core.corpus.groups import link_reports, patient_numbers, shared_numbers
from sufo_core.corpus.labels import TaskLabels, read_labels
from sufo_core.corpus.notes import Notes
from sufo_core.corpus.rows import PAIR_BREAK, ReportRows, in_file, read_rows, table_files
from sufo_core.errors import SufoError, some
from sufo_core.hashing import digest, texts_hash

SPLIT_SPELLINGS = {
    "train": "train",
    "training": "train",
    "validation": "validation",
    "valid": "validation",
    "val": "validation",
    "dev": "validation",
    "test": "test",
    "testing": "test",
}


@dataclass(frozen=True)
class Corpus:
    study_file: Path
    settings: Settings
    # By report id, sorted: text, text_hash, the columns of `link_reports`, and split where the
    # table gives it. A pair is one text, and `second` is where its second part starts; for a
    # single text it is 0.
    reports: pd.DataFrame
    tasks: dict[str, TaskLabels]
    table: pd.DataFrame  # by report id, in the user's order: the columns read, as typed
    id_of_row: pd.Series  # by the number of each row that a report was read from
    notes: Notes

    @cached_property
    def texts_key(self) -> str:
        """Of the ids and the exact texts, whose white space moves the passages."""
        reports = self.reports
        return digest(
            reports.index.tolist(), texts_hash(reports["text"]), reports["second"].tolist()
        )

    def differs_from_a_copy(self, labels: pd.Series) -> pd.Series:
        """By report id, as `labels` is: whether a text that is nearly the same has another."""
        return labels.groupby(self.reports["copy_of"][labels.index]).transform("nunique") > 1

    @property
    def kept(self) -> pd.DataFrame:
        return self.table[list(dict.fromkeys(self.settings.data.keep))].sort_index()


def read_corpus(study_file: Path, settings: Settings | None = None) -> Corpus:
    """With `settings`, the study file need not exist yet: it only says where paths start."""
    settings = settings or read_study_file(study_file)
    data = settings.data
    label_columns = [task.column for task in settings.tasks.values()]
    columns = [*filter(None, [data.split, data.group]), *label_columns, *data.keep]
    read = read_rows(data, study_file, [*columns, *settings.answer_columns])
    table, texts = read.table, read.texts

    labels = [table[column] for column in label_columns]
    reports = texts.join(link_reports(texts, read.ids, _patients(read, settings), labels))
    blank = read.is_blank
    if data.split:
        reports["split"] = _given_splits(table[data.split], needed=~blank)
    for split in filter(None, table_files(data, study_file)):
        reports.loc[table.index.str.endswith(in_file(split)), "split"] = split

    index = pd.Index(read.ids, name="report_id")
    order = index.argsort()
    table, reports = table.set_axis(index), reports.set_axis(index).iloc[order]
    rows, blank = pd.Series(blank.index, index), blank.set_axis(index).iloc[order]
    tasks = {
        name: read_labels(name, task, table[task.column].iloc[order], blank, rows)
        for name, task in settings.tasks.items()
    }
    return Corpus(study_file, settings, reports, tasks, table, read.id_of_row, read.notes)


def report_parts(text: str, second: int) -> tuple[str, ...]:
    """A report's text, or the two texts of a pair."""
    return (text[: second - len(PAIR_BREAK)], text[second:]) if second else (text,)


def _patients(read: ReportRows, settings: Settings) -> pd.Series:
    """Reports under one id are of one patient too."""
    data = settings.data
    patients = read.table[data.group] if data.group else pd.Series("", read.ids.index, dtype="str")
    if not data.id or data.unique_ids:
        return patients
    numbers = shared_numbers(patient_numbers(patients), patient_numbers(read.table[data.id]))
    return pd.Series(numbers, patients.index).astype(str)


def _given_splits(typed: pd.Series, needed: pd.Series) -> pd.Series:
    splits = typed.str.strip().str.casefold().map(SPLIT_SPELLINGS)
    unknown = splits.isna() & needed
    if unknown.any():
        raise SufoError(
            f"Column {typed.name!r} must say train, validation (or dev) or test; "
            f"row {some(map(str, typed.index[unknown]))} does not. Mend it, or clear `split`."
        )
    return splits
