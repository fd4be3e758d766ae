"""From a table's rows to its reports: which rows are reports, which make one, and under what id."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sufo_core.config.data import Data
from sufo_core.config.study_file import locate
from sufo_core.corpus.cells import Layout, column_key
from sufo_core.corpus.groups import has_words
from sufo_core.corpus.labels import label_key
from sufo_core.corpus.limits import MAX_REPORT_CHARACTERS, MAX_ROWS
from sufo_core.corpus.markup import without_markup
from sufo_core.corpus.notes import Notes
from sufo_core.corpus.table import REDCAP_INSTRUMENT, read_table
from sufo_core.corpus.texts import read_folder
from sufo_core.errors import SufoError, some
from sufo_core.hashing import text_hash

PAIR_BREAK = "\n\n"
SHORTEST_CHUNK = 200  # characters, where a database cuts text into rows of one length


@dataclass(frozen=True)
class ReportRows:
    """The first four have a report a row, under the number of its first row in the file."""

    table: pd.DataFrame  # the columns read, as typed
    # text, text_hash and second, which is where a pair's second text starts, or else 0.
    texts: pd.DataFrame
    is_blank: pd.Series  # where the text, or one of a pair, has no letter or digit
    ids: pd.Series
    id_of_row: pd.Series  # for every row that a report was read from
    notes: Notes
    share_read: float = 1  # of the table's reports, up to and with these


def read_rows(data: Data, study_file: Path, columns: Sequence[str] = ()) -> ReportRows:
    """The ids and texts that `data` describes, with the further `columns`, which may be none."""
    notes = Notes()
    wanted = list(dict.fromkeys([*own_columns(data), *columns]))
    table = _read_tables(data, wanted, study_file, notes)
    table = without_other_forms(table, data.text, notes)[wanted]
    table, first_rows = one_row_a_report(table, data, notes)
    texts, is_blank = report_texts(table, data, study_file, notes)
    ids = report_ids(table, texts["text_hash"], data, notes)
    return ReportRows(table, texts, is_blank, ids, first_rows.map(ids), notes)


def own_columns(data: Data) -> list[str]:
    return [*data.text, *filter(None, [data.id, data.line])]


def one_row_a_report(
    table: pd.DataFrame, data: Data, notes: Notes
) -> tuple[pd.DataFrame, pd.Series]:
    """Also gives, for each row of `table` that was used, the one that it went into."""
    if data.id and (has_no_id := table[data.id].str.strip() == "").any():
        is_nothing = has_no_id & _is_empty(table[data.text])
        notes.count("with neither an id nor a text, not used", table.index[is_nothing])
        table = table[~is_nothing]
    if table.empty:
        raise SufoError(f"No row has any text in column {data.text[0]!r}. Check `text`.")
    rows = pd.Series(table.index, index=table.index)
    ids = table[data.id].str.strip() if data.id else rows
    if ids.is_unique or not (data.unique_ids or data.line):
        return table, rows
    # A join in the database gives a report once for each of its codes or specimens.
    is_repeat = table.duplicated() & (ids != "") & (not data.files)
    notes.count("that repeat an earlier one in every column read, not used", rows[is_repeat])
    first_rows = rows.groupby(ids).transform("first").where(ids != "", rows)
    table = table[~is_repeat]
    return _joined(table, first_rows[table.index], data, notes) if data.line else table, first_rows


def report_texts(
    table: pd.DataFrame, data: Data, study_file: Path, notes: Notes
) -> tuple[pd.DataFrame, pd.Series]:
    """The `texts` and `is_blank` of ReportRows."""
    parts = [_texts(table[column], data, study_file, notes) for column in data.text]
    texts = pd.DataFrame({"text": parts[0], "second": 0})
    if len(parts) == 2:
        texts["text"] = parts[0] + PAIR_BREAK + parts[1]
        texts["second"] = parts[0].str.len() + len(PAIR_BREAK)
    texts["text_hash"] = list(map(text_hash, *(part.tolist() for part in parts)))
    return texts, pd.Series(~np.all([has_words(part) for part in parts], axis=0), table.index)


def report_ids(table: pd.DataFrame, hashes: pd.Series, data: Data, notes: Notes) -> pd.Series:
    if data.id:
        return _given_ids(table[data.id], hashes, data, notes)
    return _ids_from_text(hashes, table)


def table_files(data: Data, study_file: Path) -> dict[str, Path]:
    """By split, or the one table under no name."""
    typed = data.files.model_dump(exclude_none=True) if data.files else {"": data.path}
    return {split: locate(str(path), study_file) for split, path in typed.items()}


def in_file(split: str) -> str:
    """What follows a row's number where there is a file for each split."""
    return f" of the {split} file" if split else ""


def without_other_forms(table: pd.DataFrame, text: Sequence[str], notes: Notes) -> pd.DataFrame:
    """Of REDCap's export with repeating instruments, the rows that hold a report.

    A record's other fields stand in a row of their own, and each of its reports gets them.
    """
    keys = {column_key(name): name for name in table.columns}
    if REDCAP_INSTRUMENT not in keys:
        return table
    first_own = next(at for at, key in enumerate(keys) if key.startswith("redcap "))
    record = [table.columns[max(first_own - 1, 0)], *filter(None, [keys.get("redcap event name")])]
    is_report = ~_is_empty(table[list(text)])
    reports, is_base = table[is_report], table[keys[REDCAP_INSTRUMENT]] == ""
    # A field belongs to one instrument, so one that any report has is not the record's.
    fields = [name for name in table if (reports[name] == "").all()]
    bases = table.loc[is_base, record + fields].drop_duplicates(record).set_index(record)
    notes.count("of REDCap's other forms, with no report", table.index[~is_report])
    return reports.drop(columns=fields).join(bases, on=record).fillna("")[table.columns]


def _read_tables(data: Data, columns: list[str], study_file: Path, notes: Notes) -> pd.DataFrame:
    tables = []
    for split, path in table_files(data, study_file).items():
        own = Notes()
        table = read_table(path, columns, Layout.of(data), notes=own)
        notes.include(own, in_file(split))
        tables.append(table.set_axis(table.index.astype(str) + in_file(split)) if split else table)
    if sum(map(len, tables)) > MAX_ROWS:
        raise SufoError(f"The files together are over the limit of {MAX_ROWS:,} rows.")
    return pd.concat(tables).fillna("") if data.files else tables[0]


def _is_empty(texts: pd.DataFrame) -> pd.Series:
    return pd.Series(np.all([texts[name].str.strip() == "" for name in texts], axis=0), texts.index)


def _joined(table: pd.DataFrame, report: pd.Series, data: Data, notes: Notes) -> pd.DataFrame:
    """Each report's lines in the order of their numbers. Its other cells may be on any line."""
    typed = table[str(data.line)].str.strip()
    is_alone = ~report.duplicated(keep=False)
    lines = pd.DataFrame({"report": report, "line": pd.to_numeric(typed, errors="coerce")})
    if (faulty := (lines["line"].isna() | lines.duplicated(keep=False)) & ~is_alone).any():
        raise SufoError(
            f"Column {data.line!r} must give each row of a report a number of its own; row "
            f"{some(map(str, table.index[faulty]))} has none. Check `line` and `id`."
        )
    in_order = table.loc[lines.sort_values("line", kind="stable").index]
    others = in_order.drop(columns=[*data.text, str(data.line)])
    others = others.mask(others.apply(lambda column: column.str.strip() == ""))
    for name in others.columns.difference(data.keep):
        keys = others[name].map({own: label_key(own) for own in others[name].dropna().unique()})
        if (differs := keys.groupby(report).transform("nunique") > 1).any():
            raise SufoError(
                f"The rows of one report differ in column {name!r}: row "
                f"{some(map(str, table.index[differs[table.index]]))}. Give a report one value, "
                "or clear `line` if each row is a report."
            )
    joined = others.groupby(report).first().fillna("").assign(**{str(data.line): typed})
    is_last = ~report[in_order.index].duplicated(keep="last")
    for name in data.text:
        lengths = in_order[name].str.len()
        # Text that was cut every so many characters, even within a word, gets no line break.
        is_full = (lengths == lengths.max()) & (lengths.max() >= SHORTEST_CHUNK)
        is_cut = is_full[~is_last].mean() > 0.5
        pieces = in_order[name].where(is_last | is_cut, in_order[name] + "\n")
        joined[name] = pieces.astype(object).groupby(report).agg("".join).astype("str")
    notes.count("joined to the earlier lines of their report", table.index[report.duplicated()])
    return joined.loc[report.unique(), table.columns]


def _texts(cells: pd.Series, data: Data, study_file: Path, notes: Notes) -> pd.Series:
    texts = cells
    if data.folder:
        texts = read_folder(locate(data.folder, study_file), cells, data.encoding, notes)
    if (long := texts.str.len() > MAX_REPORT_CHARACTERS).any():
        raise SufoError(
            f"The report in row {some(map(str, texts.index[long]))} is over the limit of "
            f"{MAX_REPORT_CHARACTERS:,} characters."
        )
    texts = texts if data.keep_markup else without_markup(texts, notes)
    return texts if texts.str.isascii().all() else texts.str.normalize("NFC")


def _given_ids(typed: pd.Series, hashes: pd.Series, data: Data, notes: Notes) -> pd.Series:
    ids = typed.str.strip()
    is_empty, is_repeat = ids == "", ids.duplicated() & (ids != "")
    if data.unique_ids and is_empty.any():
        raise SufoError(
            f"Column {typed.name!r} gives no id in row {some(map(str, ids.index[is_empty]))}. "
            "Fill it in, or turn off `unique_ids` to have one made from the text."
        )
    if data.unique_ids and is_repeat.any():
        rows = some(map(str, ids.index[ids == ids[is_repeat].iloc[0]]))
        raise SufoError(
            f"Rows {rows} share one id in column {typed.name!r}. If they are lines of one report, "
            "set `line`. If the column names the patient, give it as `group`. To keep each row as "
            "a report, turn off `unique_ids`."
        )
    notes.count("with no id, given one that is made from the text", ids.index[is_empty])
    notes.count(
        f"with a repeated id in {typed.name!r}, told apart by ' #2', ' #3' and so on after it, "
        "and kept in the split of the first",
        ids.index[is_repeat],
    )
    ids = ids.mask(is_empty, hashes)
    while not ids.is_unique:
        turn = ids.groupby(ids).cumcount() + 1
        ids = ids.where(turn == 1, ids + " #" + turn.astype(str))
    return ids


def _ids_from_text(hashes: pd.Series, table: pd.DataFrame) -> pd.Series:
    # Copies are numbered in the order of their other cells, so that re-sorting changes nothing.
    copies = table[hashes.duplicated(keep=False)]
    in_order = hashes.loc[copies.sort_values(list(copies.columns)).index]
    occurrence = in_order.groupby(in_order).cumcount() + 1
    return hashes + "-" + occurrence.reindex(hashes.index, fill_value=1).astype(str)
