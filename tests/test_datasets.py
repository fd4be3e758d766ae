import csv
import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest

import sufo_core
from sufo_core import SufoError
from sufo_core.config.study_file import read_study_file
from sufo_core.corpus.datasets import synthetic_prostate, tcga_prad
from sufo_core.study.reader import Study

EXAMPLE = Path(__file__).parent.parent / "data" / "example"
SCANS = """pdf_file_name_path,ocr_text,llm_output
TEST-00-0002.a.PDF,short,x
TEST-00-0002.b.PDF,"the longer, second
scan",x
TEST-00-0001.a.PDF, ,x
TEST-00-0003.a.PDF,,x
TEST-00-0004.a.PDF,NA,x
"""
FORMS = """bcr_patient_barcode,tissue_source_site,gleason_pattern_primary,\
gleason_pattern_secondary,residual_tumor,pathologic_T
second,header,,,,
third,header,,,,
TEST-00-0001,07,3,4,R0,T3a
TEST-00-0002,AB,4,5,R2,T3b
TEST-00-0003,AB,3,3,R1,T2c
TEST-00-0004,AB,5,3,RX,T4
""".replace(",", "\t")


@pytest.fixture
def sources(tmp_path, monkeypatch):
    """Made-up source files, served on loopback in place of the real ones."""
    served = tmp_path / "served"
    served.mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=served)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        pinned = []
        for name, text in {"scans.csv": SCANS, "forms.txt": FORMS}.items():
            (served / name).write_bytes(text.encode())
            url = f"http://127.0.0.1:{server.server_port}/{name}"
            pinned.append(tcga_prad.Source(url, hashlib.sha256(text.encode()).hexdigest()))
        monkeypatch.setattr(tcga_prad, "SOURCES", pinned)
        yield served
        server.shutdown()


def test_fetch_builds_the_table_and_a_study_file(sources, tmp_path):
    study_file = sufo_core.fetch("tcga-prad", tmp_path / "out")
    with (tmp_path / "out" / "reports.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert rows == [
        ["TEST-00-0001", "07", "3", "4", "negative", "negative", " "],
        ["TEST-00-0002", "AB", "4", "5", "positive", "positive", "the longer, second\nscan"],
        ["TEST-00-0004", "AB", "5", "3", "", "", "NA"],
    ]
    assert [task.label for task in read_study_file(study_file).tasks.values()] == header[2:6]


def test_fetch_keeps_what_the_user_has_edited(sources, tmp_path):
    study_file = sufo_core.fetch("tcga-prad", tmp_path / "out")
    study_file.write_text("mine")
    sufo_core.fetch("tcga-prad", tmp_path / "out")
    (tmp_path / "out" / "reports.csv").write_text("mine")
    with pytest.raises(SufoError, match="exists and differs"):
        sufo_core.fetch("tcga-prad", tmp_path / "out")
    assert study_file.read_text() == (tmp_path / "out" / "reports.csv").read_text() == "mine"


def test_a_changed_or_missing_download_is_refused(sources, tmp_path):
    (sources / "forms.txt").write_text("changed")
    with pytest.raises(SufoError, match="pinned checksum"):
        sufo_core.fetch("tcga-prad", tmp_path / "out")
    (sources / "forms.txt").unlink()
    with pytest.raises(SufoError, match="Cannot download"):
        sufo_core.fetch("tcga-prad", tmp_path / "out")
    assert not (tmp_path / "out" / "reports.csv").exists()


def test_synthetic_reports_have_the_papers_shares_and_two_percent_of_each_hard_kind():
    table = synthetic_prostate.generate(500, seed=1)
    assert table.equals(synthetic_prostate.generate(500, seed=1))
    assert not table["text"].equals(synthetic_prostate.generate(500, seed=2)["text"])
    assert table["text"].is_unique
    assert table["text"].str.startswith("SYNTHETIC").all()
    assert not table["text"].str.contains("{", regex=False).any()
    for task, shares in synthetic_prostate.SHARES.items():
        truth, kind = table[f"{task}_truth"], table[f"{task}_kind"]
        assert truth.value_counts(normalize=True).to_dict() == pytest.approx(shares)
        assert kind[kind != ""].value_counts().tolist() == [10] * 5
        assert (table[task] != truth).equals(kind == "wrong_label")


def test_the_example_is_small_whole_and_made_from_the_generator(tmp_path):
    study_file = sufo_core.fetch("synthetic-prostate", tmp_path)
    table = pd.read_csv(tmp_path / "reports.csv", dtype=str, index_col="report_id")
    example = Study(EXAMPLE)
    assert example.settings == read_study_file(study_file)
    assert example.reports["text"].to_dict() == table["text"].to_dict()
    assert all(example.labels(task) == table[task].to_dict() for task in example.settings.tasks)
    assert len(example.runs(learned_only=True)) == len(example.manifest.runs)
    assert {len(run.grid("test")[1]) for run in example.runs()} == {3, 12}
    assert sum(path.stat().st_size for path in EXAMPLE.rglob("*")) <= 6_000_000
