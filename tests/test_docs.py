"""The manual's examples work, and its lists are whole."""

import inspect
import re
import shutil
from pathlib import Path

import pytest

import sufo_core
from sufo_core import arrays
from sufo_core.catalogue import TABLES
from sufo_core.corpus import settings

ROOT = Path(__file__).parent.parent


def manual(page):
    return (ROOT / page).read_text("utf-8")


def example(page, language):
    return re.search(f"```{language}\n(.*?)```", manual(page), re.DOTALL)[1]


@pytest.mark.parametrize("page", ["README.md", "docs/study-file.md"])
def test_the_study_file_shown_is_valid(tmp_path, page):
    shown = sufo_core.fetch("synthetic-prostate", tmp_path)
    shown.write_text(example(page, "toml"), "utf-8")
    assert sufo_core.check(shown).tasks["primary_gleason"].used == 600


def test_the_python_example_runs_and_finds_the_bundled_study_up_to_date(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "data" / "example", "demo/study")
    # Loading a model, as any training would, now fails.
    monkeypatch.setattr("sufo_core.pipeline.models.Models.load", None)
    names = {}
    exec(example("docs/commands.md", "python"), names)
    assert len(names["scores"]) == 6 * 5 * 3
    assert len((tmp_path / "outliers.csv").read_text().splitlines()) == len(names["table"]) + 1


def test_the_bundled_pairs_are_up_to_date(tmp_path, monkeypatch):
    monkeypatch.setattr("sufo_core.pipeline.models.Models.load", None)
    bundled = shutil.copytree(ROOT / "data" / "example-pairs", tmp_path / "study")
    before = (bundled / "manifest.json").read_bytes()
    sufo_core.run(sufo_core.fetch("synthetic-pairs", tmp_path), bundled, progress=False)
    assert (bundled / "manifest.json").read_bytes() == before


def test_the_arrays_example_runs_and_every_function_is_documented():
    names = {}
    exec(example("docs/arrays.md", "python"), names)
    assert names["probes"]["macro_f1"].iloc[-1] > 0.9
    for name, function in vars(arrays).items():
        if inspect.isfunction(function) and function.__module__ == arrays.__name__:
            assert f"| `{name}(" in manual("docs/arrays.md")


def test_every_setting_and_table_is_documented():
    sections = [
        "Data",
        "Files",
        "Task",
        "Imbalance",
        "Model",
        "Trained",
        "Training",
        "Analysis",
        "Reviewing",
        "OwnCategory",
    ]
    for key in (key for name in sections for key in getattr(settings, name).model_fields):
        assert f"`{key}" in manual("docs/study-file.md")
    for table in TABLES:
        assert f"| `{table}` |" in manual("docs/commands.md") + manual("docs/similarity.md")
