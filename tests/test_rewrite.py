"""Copies of the user's table, and reading one in chunks."""

import csv
import tracemalloc

import pandas as pd
import pytest

from sufo_core import SufoError
from sufo_core.config.data import Data
from sufo_core.corpus.chunks import read_rows_in_chunks
from sufo_core.corpus.reports import read_corpus
from sufo_core.corpus.rewrite import write_copy
from sufo_core.corpus.rows import read_rows
from tests.support import edit
from tests.test_exports import HEADER, ROWS, RUN_ON, as_html, delimited, redcap, study, xlsx


def copied(study_file, cells, added):
    corpus, path = read_corpus(study_file), study_file.with_name("copy.csv")
    data = write_copy(corpus, path, cells, pd.DataFrame(added, index=corpus.reports.index))
    again = read_corpus(study_file, corpus.settings.model_copy(update={"data": data}))
    assert again.reports.equals(corpus.reports)
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file)), again


def test_a_copy_differs_in_no_cell_but_the_given_ones(tmp_path):
    header = [*HEADER, "grade_original", "", "note", "note", "round"]
    rows = [
        [*row[:3], as_html(row[3]), "lab: 2", " x ", "- see\r\naddendum", "'=1+1", "one"]
        for row in ROWS
    ]
    rows.append([*rows[1][:-1], ""])
    study_file = study(tmp_path, delimited([header, *rows]))
    added = {"grade_original": "=A1", "round": "One"}
    found, _ = copied(study_file, {("00001", "grade"): "high"}, added)
    rows[1][2] = rows[-1][2] = "high"
    assert found == [[*header, "sufo_grade_original"], *([*row, "'=A1"] for row in rows)]


def test_a_copy_of_a_workbook_holds_no_live_formula(tmp_path):
    rows = [[*row, "- see addendum", "+cmd|' /C calc'!A0"] for row in ROWS]
    found, _ = copied(study(tmp_path, xlsx([RUN_ON, [*HEADER, "a", "b"], *rows])), {}, {})
    assert found[1] == [*ROWS[0], "- see addendum", "'+cmd|' /C calc'!A0"]


def test_a_copy_of_redcaps_export_corrects_one_report_of_a_record(tmp_path):
    study_file = study(tmp_path, redcap(grade_of_record=True))
    labels = read_corpus(study_file).tasks["grade"].labels
    found, again = copied(study_file, {(labels.index[0], "grade"): ""}, {})
    assert (len(found), found[0][0]) == (49, "report_id")
    assert again.tasks["grade"].labels.equals(labels[1:])


def test_a_copy_of_a_file_for_each_split_is_one_table(tmp_path):
    study_file = study(tmp_path, delimited([HEADER, *ROWS[:27]]))
    (tmp_path / "b.csv").write_text(delimited(row[::-1] for row in (HEADER, *ROWS[27:])))
    edit(study_file, 'path = "table.csv"', 'files = { train = "table.csv", test = "b.csv" }')
    found, _ = copied(study_file, {}, {})
    assert (found[1], found[-1]) == ([*ROWS[0], "train"], [*ROWS[-1], "test"])


@pytest.mark.parametrize(
    "data", [delimited([HEADER, *ROWS]), redcap(grade_of_record=True)], ids=["ids", "REDCap"]
)
def test_a_copy_takes_new_reports(tmp_path, data):
    corpus = read_corpus(study_file := study(tmp_path, data))
    new = pd.DataFrame({"text": "- a new, short one", "grade": "low"}, index=["N1"])
    data = write_copy(corpus, tmp_path / "copy.csv", {}, pd.DataFrame(), new)
    again = read_corpus(study_file, corpus.settings.model_copy(update={"data": data}))
    assert again.tasks["grade"].labels.to_dict() == {**corpus.tasks["grade"].labels, "N1": "low"}
    assert again.reports.at["N1", "text"] == "- a new, short one"
    with pytest.raises(SufoError, match="other reports with these ids"):
        write_copy(
            corpus, tmp_path / "copy.csv", {}, pd.DataFrame(), new.set_axis(corpus.table.index[:1])
        )


@pytest.mark.parametrize("keys", [{}, {"id": "id"}, {"id": "patient", "unique_ids": False}])
def test_chunks_have_the_ids_and_notes_of_the_whole(tmp_path, keys):
    (path := tmp_path / "a.csv").write_text(delimited([HEADER, *ROWS, [], *ROWS[:9]]))
    data = Data(path=path.name, text="text", **keys)
    whole, chunks = (
        read_rows(data, path, ["grade"]),
        list(read_rows_in_chunks(data, path, ["grade"], 4)),
    )
    assert pd.concat(chunk.ids for chunk in chunks).equals(whole.ids)
    assert pd.concat(chunk.table for chunk in chunks).equals(whole.table)
    assert (chunks[-1].notes, chunks[-1].share_read) == (whole.notes, 1)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.jsonl"])
def test_chunks_never_hold_the_file(tmp_path, name):
    table, path = pd.DataFrame({"id": range(600), "text": "x" * 30_000}), tmp_path / name
    table.to_csv(path) if "csv" in name else table.to_json(path, orient="records", lines=True)
    tracemalloc.start()
    chunks = read_rows_in_chunks(Data(path=name, id="id", text="text"), path, size=10)
    count = sum(len(chunk.ids) for chunk in chunks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 600
    assert peak < 600 * 30_000 / 2
