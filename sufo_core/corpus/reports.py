"""The reports of a study: ids, texts, groups and each task's labels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sufo_core.corpus.labels import TaskLabels, read_labels
from sufo_core.corpus.study_file import Data, Settings, locate, read_study_file
from sufo_core.corpus.table import read_table
from sufo_core.errors import SufoError, some
from sufo_core.hashing import text_hash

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
    # By report id, sorted: text, text_hash, group, and split where the table gives it. A pair
    # is one text, and `second` is where its second part starts; for a single text it is 0.
    reports: pd.DataFrame
    tasks: dict[str, TaskLabels]
    kept: pd.DataFrame  # by report id: the columns that `keep` names, as typed


def read_corpus(study_file: Path) -> Corpus:
    settings = read_study_file(study_file)
    data = settings.data
    label_columns = [task.label for task in settings.tasks.values()]
    columns = [*data.text, *filter(None, [data.id, data.split, data.group]), *label_columns]
    table, file_splits = _read_tables(data, columns + data.keep, study_file)

    parts = [table[column].str.normalize("NFC") for column in data.text]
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
    reports["group"] = _groups(reports["text_hash"].mask(blank, ""), patients, ids)
    if data.split:
        reports["split"] = _given_splits(table[data.split], needed=~blank)
    elif data.files:
        reports["split"] = file_splits

    index = pd.Index(ids, name="report_id")
    table, blank = table.set_axis(index).sort_index(), blank.set_axis(index).sort_index()
    tasks = {
        name: read_labels(name, task, table[task.label], blank)
        for name, task in settings.tasks.items()
    }
    kept = table[list(dict.fromkeys(data.keep))]
    return Corpus(study_file, settings, reports.set_axis(index).sort_index(), tasks, kept)


def report_parts(text: str, second: int) -> tuple[str, ...]:
    """A report's text, or the two texts of a pair."""
    return (text[: second - len(PAIR_BREAK)], text[second:]) if second else (text,)


def _read_tables(
    data: Data, columns: list[str], study_file: Path
) -> tuple[pd.DataFrame, list[str]]:
    """One table and, where it comes as a file for each split, each row's split."""
    if data.files is None:
        return read_table(locate(str(data.path), study_file), columns), []
    tables, splits = [], []
    for split, typed in data.files.model_dump(exclude_none=True).items():
        table = read_table(locate(typed, study_file), columns)
        tables.append(table.set_axis([f"{row} of the {split} file" for row in table.index]))
        splits += [split] * len(table)
    return pd.concat(tables), splits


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


def _groups(hashes: pd.Series, patients: pd.Series, ids: pd.Series) -> pd.Series:
    """Reports linked by a text or a patient share a group, named after its first id."""
    group = pd.Series(np.argsort(np.argsort(ids.to_numpy())), index=ids.index)
    rank_to_id = dict(zip(group, ids, strict=True))
    while True:
        before = group
        for link in (hashes, patients):
            group = group.groupby(link).transform("min").where(link != "", group)
        if group.equals(before):
            return group.map(rank_to_id)


def _given_splits(typed: pd.Series, needed: pd.Series) -> pd.Series:
    splits = typed.str.strip().str.casefold().map(SPLIT_SPELLINGS)
    unknown = splits.isna() & needed
    if unknown.any():
        raise SufoError(
            f"Column {typed.name!r} must say train, validation (or dev) or test; "
            f"row {some(map(str, typed.index[unknown]))} does not."
        )
    return splits
