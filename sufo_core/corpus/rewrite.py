"""Writes a copy of the user's table in which only the given cells differ."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from sufo_core.config.data import Data
from sufo_core.config.study_file import locate
from sufo_core.corpus.cells import Layout, column_key
from sufo_core.corpus.header import find_header
from sufo_core.corpus.labels import label_key
from sufo_core.corpus.notes import Notes
from sufo_core.corpus.reports import Corpus
from sufo_core.corpus.rows import in_file, own_columns, read_rows, table_files
from sufo_core.corpus.table import body_rows
from sufo_core.errors import SufoError, some
from sufo_core.files import write_atomically

Column = tuple[str, int]  # its name's key, and which of the columns with that key it is
# What a spreadsheet would run. "- see addendum" and "-ve" can call nothing, and stay as they are.
FORMULA = re.compile(r"\s*(=|[+\-@].*[(|!])", re.DOTALL)


def write_copy(
    corpus: Corpus,
    path: Path,
    cells: Mapping[tuple[str, str], str],
    added: pd.DataFrame,
    new_rows: pd.DataFrame | None = None,
) -> Data:
    """Writes CSV, and returns the settings that read it, from beside it, to the same reports.

    `cells` has new values by report id and column, and `added` new columns by report id. A name
    that is taken gets the prefix sufo_, unless its column already says the same, as after an
    earlier copy. Titles, rules, footers and empty rows are not copied.

    `new_rows` are reports to append, by report id, with some of the table's columns. Where the
    table gives splits, those that name none are for training.
    """
    data = corpus.settings.data
    names: dict[Column, str] = {}
    rows = dict(_source_rows(corpus, names))
    id_of_row = {str(row): report_id for row, report_id in corpus.id_of_row.items()}
    rows_of: dict[str, list[dict[Column, str]]] = {}
    for row, report_id in id_of_row.items():
        rows_of.setdefault(report_id, []).append(rows[row])

    def fill(column: Column, values: Mapping[str, str]) -> None:
        for report_id, value in values.items():
            for row in rows_of[report_id]:
                row[column] = _field(_guarded(value))

    def holds(column: Column, values: Mapping[str, str]) -> bool:
        both = {(rows_of[key][0].get(column, ""), _field(own)) for key, own in values.items()}
        agreeing = {label_key(old) == label_key(new) for old, new in both if old and new}
        return agreeing == {True}

    def add(name: str, values: Mapping[str, str], *, may_exist: bool = False) -> str:
        while (column_key(name), 0) in names:
            if may_exist and holds((column_key(name), 0), values):
                return name
            name = f"sufo_{name}"
        names[column_key(name), 0] = _field(_guarded(name))
        fill((column_key(name), 0), values)
        return name

    new_rows = _completed(pd.DataFrame() if new_rows is None else new_rows, corpus)
    for name in {name for _, name in cells}.union(new_rows.columns):
        # A value that a report had from another row, as in REDCap's export, moves to its own.
        is_borrowed = not any(
            row.get((column_key(name), 0)) for own in rows_of.values() for row in own
        )
        borrowed = corpus.table[name].to_dict() if is_borrowed and name in corpus.table else {}
        own = {report_id: value for (report_id, column), value in cells.items() if column == name}
        fill((column_key(name), 0), {str(key): value for key, value in borrowed.items()} | own)
    for report_id in new_rows.index:
        rows_of[report_id] = [rows.setdefault(f"new {report_id}", {})]
    for name in new_rows.columns:
        fill((column_key(name), 0), dict(new_rows[name]))
    changes: dict[str, object] = {"path": path.name, "files": None, "header": True}
    changes |= dict.fromkeys(["sheet", "header_row", "encoding"])
    if data.folder:
        changes["folder"] = str(locate(data.folder, corpus.study_file).resolve())
    if data.files:
        changes["split"] = add(
            "split", dict.fromkeys(rows_of, "train") | dict(corpus.reports["split"])
        )
    for name in added.columns:
        add(name, dict(added[name].dropna().astype(str)), may_exist=True)
    order = list(names)
    if not data.id:
        changes["id"] = add("report_id", {report_id: report_id for report_id in rows_of})
        order.insert(0, list(names)[-1])

    lines = (",".join(row.get(column, "") for column in order) for row in (names, *rows.values()))
    text = "\n".join(lines) + "\n"
    # Excel needs the byte-order mark to read UTF-8; plain ASCII is better off without it.
    write_atomically(path, text.encode("ascii" if text.isascii() else "utf-8-sig"))
    return data.model_copy(update=changes)


def new_reports(corpus: Corpus, path: Path) -> pd.DataFrame:
    """As `new_rows`, those of another table's reports that the study lacks."""
    data = corpus.settings.data
    own = dict.fromkeys(["files", "sheet", "header_row", "encoding"]) | {"path": path.name}
    needed = [*filter(None, [data.group]), *(one.column for one in corpus.settings.tasks.values())]
    other = data.model_copy(update=own)
    names = find_header(path, [*own_columns(data), *needed], Layout.of(other), Notes()).names
    keys = set(map(column_key, names))
    further = [name for name in (data.split, *data.keep) if name and column_key(name) in keys]
    read = read_rows(other, path, [*needed, *further])
    is_known = read.texts["text_hash"] == read.ids.map(corpus.reports["text_hash"])
    if is_known.all():
        raise SufoError(f"The study has every report of {path.name} already.")
    return read.table.set_axis(pd.Index(read.ids))[~is_known.to_numpy()]


def _completed(new_rows: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """With the cells that every report needs."""
    data = corpus.settings.data
    if not len(new_rows):
        return pd.DataFrame()
    if data.folder:
        raise SufoError("This study's reports are files in a folder. Add the new ones there.")
    if taken := new_rows.index.intersection(corpus.reports.index).tolist():
        raise SufoError(f"The study has other reports with these ids: {some(taken)}.")
    rows = new_rows.fillna("").astype(str)
    if data.id:
        rows[data.id] = rows.index
    if data.line:
        rows[data.line] = "1"
    if data.split:
        rows[data.split] = rows[data.split].replace("", "train") if data.split in rows else "train"
    return rows


def _source_rows(
    corpus: Corpus, names: dict[Column, str]
) -> Iterator[tuple[str, dict[Column, str]]]:
    """Each row as fields of CSV, under its number. `names` is filled with the header's fields."""
    data, wanted = corpus.settings.data, list(corpus.table.columns)
    for split, path in table_files(data, corpus.study_file).items():
        layout = Layout.of(data)
        header = find_header(path, wanted, layout, Notes())
        keys = list(map(column_key, header.names))
        needed = [keys.index(column_key(name)) for name in wanted]
        # The cells of a CSV are copied with their spaces, and are as safe as they were.
        spaced: dict[int, list[str]] = {}
        guard = str if header.reading.is_delimited else _guarded
        if header.reading.is_delimited:
            with suppress(SufoError):
                again = find_header(path, wanted, replace(layout, keep_spaces=True), Notes())
                spaced = dict(again.reading.rows(Notes()))
        columns = [(key, keys[:at].count(key)) for at, key in enumerate(keys)]
        for column, name in zip(columns, header.names, strict=True):
            names.setdefault(column, _field(_guarded(name)))
        for number, cells in body_rows(path.name, header, needed, Notes()):
            fields = [_field(guard(str(cell))) for cell in cells]
            for at, typed in enumerate(spaced.get(number, [])[: len(fields)]):
                fields[at] = typed if typed.lstrip(" ") == fields[at] else fields[at]
            yield f"{number}{in_file(split)}", dict(zip(columns, fields, strict=False))


def _guarded(cell: str) -> str:
    return f"'{cell}" if FORMULA.match(cell) else cell


def _field(cell: str) -> str:
    """Unlike the csv module, this quotes a leading space, which would not be read back."""
    return '"' + cell.replace('"', '""') + '"' if re.search(r'^ |[,"\r\n]', cell) else cell
