"""The reports of a study: ids, texts, groups and each task's labels."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from sufo_core.config.data import Data
from sufo_core.config.settings import Settings
from sufo_core.config.study_file import locate, read_study_file
from sufo_core.corpus.groups import link_reports
from sufo_core.corpus.labels import TaskLabels, read_labels
from sufo_core.corpus.limits import MAX_REPORT_CHARACTERS, MAX_ROWS
from sufo_core.corpus.readings import Layout
from sufo_core.corpus.table import read_table
from sufo_core.corpus.texts import read_folder
from sufo_core.errors import SufoError, some
from sufo_core.hashing import digest, text_hash, texts_hash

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
PAIR_BREAK = "\n\n"


@dataclass(frozen=True)
class Corpus:
    study_file: Path
    settings: Settings
    # By report id, sorted: text, text_hash, copy_of (shared by texts that are nearly the same),
    # group (by those and by a patient's reports), and split where the table gives it. A pair is
    # one text, and `second` is where its second part starts; for a single text it is 0.
    reports: pd.DataFrame
    tasks: dict[str, TaskLabels]
    table: pd.DataFrame  # by report id, in the user's order: the columns read, as typed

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


def read_corpus(
    study_file: Path, settings: Settings | None = None, *, every_column: bool = False
) -> Corpus:
    """With `settings`, the study file need not exist yet: it only says where paths start."""
    settings = settings or read_study_file(study_file)
    data = settings.data
    label_columns = [task.column for task in settings.tasks.values()]
    columns = [*data.text, *filter(None, [data.id, data.split, data.group]), *label_columns]
    table, file_splits = _read_tables(data, columns + data.keep, study_file, every_column)

    parts = [_texts(table[column], data, study_file) for column in data.text]
    reports = pd.DataFrame({"text": parts[0], "second": 0})
    if len(parts) == 2:
        reports["text"] = parts[0] + PAIR_BREAK + parts[1]
        reports["second"] = parts[0].str.len() + len(PAIR_BREAK)
    reports["text_hash"] = list(map(text_hash, *parts))
    has_words = [part.map(lambda text: any(map(str.isalnum, text))) for part in parts]
    blank = ~(has_words[0] & has_words[-1])
    patients = table[data.group].str.strip() if data.group else pd.Series("", index=table.index)
    ids = (
        _given_ids(table[data.id])
        if data.id
        else _ids_from_text(reports["text_hash"], table[list(dict.fromkeys(columns))])
    )
    typed_labels = [table[column] for column in label_columns]
    reports = reports.join(link_reports(reports, ids, patients, typed_labels))
    if data.split:
        reports["split"] = _given_splits(table[data.split], needed=~blank)
    elif data.files:
        reports["split"] = file_splits

    index = pd.Index(ids, name="report_id")
    rows = pd.Series(table.index, index=index)
    table, blank = table.set_axis(index), blank.set_axis(index).sort_index()
    tasks = {
        name: read_labels(name, task, table[task.column].sort_index(), blank, rows)
        for name, task in settings.tasks.items()
    }
    return Corpus(study_file, settings, reports.set_axis(index).sort_index(), tasks, table)


def report_parts(text: str, second: int) -> tuple[str, ...]:
    """A report's text, or the two texts of a pair."""
    return (text[: second - len(PAIR_BREAK)], text[second:]) if second else (text,)


def _read_tables(
    data: Data, columns: list[str], study_file: Path, every_column: bool
) -> tuple[pd.DataFrame, list[str]]:
    """One table and, where it comes as a file for each split, each row's split."""

    def read(typed: str) -> pd.DataFrame:
        layout = Layout(data.sheet, data.header)
        return read_table(locate(typed, study_file), columns, layout, every_column=every_column)

    if data.files is None:
        return read(str(data.path)), []
    tables, splits = [], []
    for split, typed in data.files.model_dump(exclude_none=True).items():
        table = read(typed)
        tables.append(table.set_axis([f"{row} of the {split} file" for row in table.index]))
        splits += [split] * len(table)
    if len(splits) > MAX_ROWS:
        raise SufoError(f"The files together are over the limit of {MAX_ROWS:,} rows.")
    return pd.concat(tables).fillna(""), splits


def _texts(cells: pd.Series, data: Data, study_file: Path) -> pd.Series:
    texts = read_folder(locate(data.folder, study_file), cells) if data.folder else cells
    if (long := texts.str.len() > MAX_REPORT_CHARACTERS).any():
        raise SufoError(
            f"The report in row {some(map(str, texts.index[long]))} is over the limit of "
            f"{MAX_REPORT_CHARACTERS:,} characters."
        )
    return texts.str.normalize("NFC")


def _given_ids(typed: pd.Series) -> pd.Series:
    ids = typed.str.strip()
    if (ids == "").any():
        rows = some(map(str, ids.index[ids == ""]))
        raise SufoError(f"Column {typed.name!r} gives no id in row {rows}. Every report needs one.")
    if ids.duplicated().any():
        rows = some(map(str, ids.index[ids == ids[ids.duplicated()].iloc[0]]))
        raise SufoError(
            f"Rows {rows} share one id in column {typed.name!r}. Ids must differ; if the column "
            "names the patient, give it as data.group instead."
        )
    return ids


def _ids_from_text(hashes: pd.Series, table: pd.DataFrame) -> pd.Series:
    # Copies are numbered in the order of their other cells, so that re-sorting changes nothing.
    in_order = hashes.loc[table.sort_values(list(table.columns)).index]
    occurrence = in_order.groupby(in_order).cumcount() + 1
    return hashes + "-" + occurrence.reindex(hashes.index).astype(str)


def _given_splits(typed: pd.Series, needed: pd.Series) -> pd.Series:
    splits = typed.str.strip().str.casefold().map(SPLIT_SPELLINGS)
    unknown = splits.isna() & needed
    if unknown.any():
        raise SufoError(
            f"Column {typed.name!r} must say train, validation (or dev) or test; "
            f"row {some(map(str, typed.index[unknown]))} does not."
        )
    return splits
