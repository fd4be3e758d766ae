"""Reads a table's reports a few at a time, for work whose memory must not grow with the table."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from sufo_core.config.data import Data
from sufo_core.corpus.cells import Layout, column_key
from sufo_core.corpus.header import find_header
from sufo_core.corpus.notes import Notes
from sufo_core.corpus.rows import (
    ReportRows,
    one_row_a_report,
    own_columns,
    read_rows,
    report_ids,
    report_texts,
    table_files,
)
from sufo_core.corpus.table import REDCAP_INSTRUMENT, table_chunks
from sufo_core.hashing import texts_hash


def read_rows_in_chunks(
    data: Data, study_file: Path, optional: Sequence[str] = (), size: int = 2000
) -> Iterator[ReportRows]:
    """The reports of `read_rows`, with those of the `optional` columns that the table has.

    Whatever is wrong with the table is raised before the first chunk, and each chunk's notes and
    `id_of_row` cover the file. Only the ids and the short cells are held throughout, except of a
    workbook, a JSON array, or a table whose reports draw on several rows.
    """
    paths, layout = list(table_files(data, study_file).values()), Layout.of(data)
    headers = [find_header(path, own_columns(data), layout, Notes()) for path in paths]
    known = set.intersection(*(set(map(column_key, header.names)) for header in headers))
    columns = [name for name in optional if column_key(name) in known]
    if data.line or data.files or REDCAP_INSTRUMENT in known:
        yield from _sliced(read_rows(data, study_file, columns), size)
        return

    def chunks(notes: Notes) -> Iterator[pd.DataFrame]:
        return table_chunks(paths[0], [*own_columns(data), *columns], layout, notes, rows=size)

    notes = Notes()
    ids, id_of_row = _identify(chunks(notes), data, study_file, notes)
    done = 0
    for table in chunks(Notes()):
        if len(table := table[ids.index.get_indexer(table.index) >= 0]):
            texts, is_blank = report_texts(table, data, study_file, Notes())
            done += len(table)
            own = ids.loc[table.index]
            yield ReportRows(table, texts, is_blank, own, id_of_row, notes, done / len(ids))


def _identify(
    chunks: Iterator[pd.DataFrame], data: Data, study_file: Path, notes: Notes
) -> tuple[pd.Series, pd.Series]:
    """A first pass, in which a short hash stands in for each text. Gives ids and id_of_row."""
    tables, hashes = [], []
    for table in chunks:
        hashes.append(report_texts(table, data, study_file, notes)[0]["text_hash"])
        for name in set(data.text) - {data.id}:
            table[name] = table[name].map(lambda cell: cell.strip() and texts_hash([cell])[:16])
        tables.append(table)
    table, first_rows = one_row_a_report(pd.concat(tables), data, notes)
    ids = report_ids(table, pd.concat(hashes).loc[table.index], data, notes)
    return ids, first_rows.map(ids)


def _sliced(whole: ReportRows, size: int) -> Iterator[ReportRows]:
    for at in range(0, len(whole.ids), size):
        part = slice(at, at + size)
        yield ReportRows(
            whole.table.iloc[part],
            whole.texts.iloc[part],
            whole.is_blank.iloc[part],
            whole.ids.iloc[part],
            whole.id_of_row,
            whole.notes,
            min(1, (at + size) / len(whole.ids)),
        )
