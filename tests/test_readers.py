"""Every kind of file gives the same study as the clean CSV, or says why it cannot."""

import csv
import io
import json
import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sufo_core
from sufo_core import SufoError
from sufo_core.cli import main
from sufo_core.config.study_file import read_study_file
from sufo_core.corpus import limits
from sufo_core.corpus.reports import read_corpus
from sufo_core.corpus.table import read_table
from sufo_core.spreadsheet import csv_bytes
from tests.support import edit, make_pairs, make_rows, write_rows, write_study

ROWS = [
    row | {"colour": ["3", "4", "None"][index % 3], "text": row["text"] + " µm é"}
    for index, row in enumerate(make_rows(24))
]
TABLE = pd.DataFrame(ROWS)
# Under this cap on its data, a process that tried to hold what it should refuse would die.
CAPPED = (
    "import resource, sys; from sufo_core.cli import main; import sufo_core.api; "
    "resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**29,) * 2); sys.exit(main(sys.argv[1:]))"
)


def workbook(path, *more_sheets):
    book = openpyxl.Workbook()
    book.active.append(["Exported from the registry"])
    for title in ("Reports", *more_sheets):
        sheet = book.create_sheet(title)
        for line in (["Prostate reports, 2026"], [], [None, " ID", "Colour", "SIZE ", "Text"]):
            sheet.append(line)
        for row in ROWS:
            colour = float(row["colour"]) if row["colour"].isdigit() else row["colour"]
            sheet.append([None, row["id"], colour, row["size"], row["text"].replace("\n", "\r\n")])
            sheet.append([])
    book.save(path)


def files(path):
    (path.parent / "texts").mkdir()
    for index, row in enumerate(ROWS):
        encoding = ["utf-8", "utf-16", "cp1252"][index % 3]
        (path.parent / "texts" / f"{row['id']}.TXT").write_text(
            row["text"], encoding, newline="\r\n"
        )
    TABLE.assign(text=TABLE["id"]).to_csv(path, index=False)
    edit(path.with_name("study.toml"), 'id = "id"', 'id = "id"\nfolder = "texts"')


WRITERS = {
    "a.xlsx": workbook,
    "a.parquet": lambda path: TABLE.assign(size=TABLE["size"].astype("category")).to_parquet(path),
    "a.jsonl": lambda path: path.write_text("\n".join(map(json.dumps, ROWS))),
    "a.tsv": lambda path: TABLE.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "labels.csv": files,
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_kind_of_file_gives_the_clean_study(tmp_path, name):
    study_file = write_study(tmp_path, ROWS)
    clean = read_corpus(study_file)
    edit(study_file, "reports.csv", name)
    WRITERS[name](tmp_path / name)
    found = read_corpus(study_file)
    assert found.reports.equals(clean.reports)
    assert found.tasks["colour"].labels.equals(clean.tasks["colour"].labels)
    assert found.tasks["colour"].names == ["3", "4", "None"]


cells = st.text(st.sampled_from("ab ,;\t|\"'\n=-é"), max_size=12).map(lambda cell: f"x{cell}x")


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_whatever_a_csv_writer_writes_is_read_back(tmp_path_factory, rows, separator):
    path, written = tmp_path_factory.getbasetemp() / "any.csv", io.StringIO()
    numbered = [(number, *row) for number, row in enumerate(rows)]
    csv.writer(written, delimiter=separator).writerows([("id", "one", "two"), *numbered])
    path.write_text(written.getvalue(), "utf-8", newline="")
    assert list(read_table(path, ["one", "two"]).itertuples(index=False, name=None)) == rows


def test_our_own_guard_against_formulas_is_undone(tmp_path):
    table = pd.DataFrame({"a": ["=1+1", "- dash", "'tis", "-5"], "b": "x"})
    (tmp_path / "a.csv").write_bytes(csv_bytes(table))
    assert read_table(tmp_path / "a.csv", ["a"])["a"].tolist() == table["a"].tolist()


def test_two_sheets_that_fit_must_be_told_apart(tmp_path):
    study_file = write_study(tmp_path, ROWS)
    edit(study_file, "reports.csv", "a.xlsx")
    workbook(tmp_path / "a.xlsx", "Old")
    with pytest.raises(SufoError, match="several sheets that fit: 'Reports', 'Old'"):
        sufo_core.check(study_file)
    edit(study_file, 'id = "id"', 'id = "id"\nsheet = "Olde"')
    with pytest.raises(SufoError, match="Did you mean 'Old'"):
        sufo_core.check(study_file)
    edit(study_file, "Olde", "old")
    assert sufo_core.check(study_file).reports == 24


def test_a_row_cannot_name_a_file_outside_the_folder(tmp_path):
    study_file = write_study(tmp_path, ROWS)
    files(tmp_path / "reports.csv")
    edit(tmp_path / "reports.csv", ",0003\n", ",../study.toml\n")
    with pytest.raises(SufoError, match="no file for column 'text' of row 5"):
        sufo_core.check(study_file)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_a_file_cut_short_is_called_damaged(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(SufoError, match="damaged"):
        read_table(path, ["id"])


def far_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "id", "x"
    book.save(path)


def packed(path):
    archive = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("xl/sharedStrings.xml", "w") as part:
        for _ in range(limits.MAX_MEBIBYTES + 1):
            part.write(bytes(2**20))


def repeated(path):
    texts = pd.Categorical.from_codes([0] * 100_000, ["word " * 20_000])
    pd.DataFrame({"id": range(100_000), "colour": 1, "size": 1, "text": texts}).to_parquet(path)


def sparse(path):
    with path.open("wb") as file:
        file.truncate(2**32)


TOO_LARGE = {
    "rows.csv": (
        lambda path: path.write_text("id,colour,size,text\n" + "1,a,b,c\n" * 10**7),
        "rows",
    ),
    "long.csv": (lambda path: write_rows(path, [ROWS[0] | {"text": "a " * 10**6}]), "characters"),
    "large.csv": (sparse, "MiB"),
    "far.xlsx": (far_cell, "cells"),
    "packed.xlsx": (packed, "MiB"),
    "repeated.parquet": (repeated, "MiB"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
@pytest.mark.parametrize("name", TOO_LARGE)
def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path, monkeypatch, name):
    # Arrow's usual allocator reserves a gibibyte that it never touches.
    monkeypatch.setenv("ARROW_DEFAULT_MEMORY_POOL", "system")
    study_file, (write, unit) = write_study(tmp_path, ROWS), TOO_LARGE[name]
    edit(study_file, "reports.csv", name)
    write(tmp_path / name)
    done = subprocess.run([sys.executable, "-c", CAPPED, "check", study_file], capture_output=True)
    assert done.returncode == 2, done.stderr
    assert "over the limit of" in done.stderr.decode()
    assert unit in done.stderr.decode()


def test_init_guesses_a_registry_export_and_never_overwrites(tmp_path, capsys):
    rows = [
        {
            "Record ID": f"r{n // 2}",
            "Accession no": row["id"],
            "Age": 40 + n,
            "Grade": row["colour"],
        }
        | {"Report": row["text"]}
        for n, row in enumerate(make_rows(90))
    ]
    write_rows(tmp_path / "my export.csv", rows)
    assert main(["init", str(tmp_path / "my export.csv")]) == 0
    assert "90 reports read" in capsys.readouterr().out
    settings = read_study_file(tmp_path / "my export.toml")
    data = settings.data
    assert (data.text, data.id, data.group) == (["Report"], "Accession no", "Record ID")
    assert list(settings.tasks) == ["Grade"]
    assert main(["init", str(tmp_path / "my export.csv")]) == 2


def test_init_fits_the_plan_to_the_budget_and_knows_a_pair(tmp_path):
    pairs = pd.DataFrame(make_pairs()).rename(columns={"first": "text a", "second": "text b"})
    pairs.to_parquet(table := tmp_path / "pairs.parquet")
    ample, short = (
        sufo_core.init(table, tmp_path / f"{minutes}.toml", minutes=minutes) for minutes in (999, 0)
    )
    assert read_study_file(ample).tasks["score"].score == "score"
    assert [sufo_core.check(one).estimate.runs for one in (ample, short)] == [30, 2]
    with pytest.raises(SufoError, match=r"no column named 'brigt'.*Did you mean 'bright'"):
        sufo_core.init(table, labels="brigt")


def test_init_does_not_take_the_first_report_for_a_header(tmp_path):
    TABLE.to_csv(tmp_path / "bare.csv", header=False, index=False)
    with pytest.raises(SufoError, match="no header"):
        sufo_core.init(tmp_path / "bare.csv")
    assert not (tmp_path / "bare.toml").exists()


def test_output_in_a_windows_code_page_takes_any_label(tmp_path, monkeypatch):
    study_file = write_study(tmp_path, [row | {"size": "≥" + row["size"]} for row in ROWS])
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(piped := io.BytesIO(), "cp1252"))
    assert main(["check", str(study_file)]) == 0
    assert b"large (" in piped.getvalue()
