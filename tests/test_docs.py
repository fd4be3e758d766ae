"""The manual's examples work, and its lists are whole."""

import inspect
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import sufo_core
from sufo_core import arrays, cli
from sufo_core.access import read_sign_in
from sufo_core.analyses.registry import TABLES
from sufo_core.config import settings
from sufo_core.config.section import Section
from tests.support import edit, make_model

ROOT = Path(__file__).parent.parent
PAGES = sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md"))


def manual(page):
    return (ROOT / page).read_text("utf-8")


def example(page, language):
    return re.search(f"```{language}\n(.*?)```", manual(page), re.DOTALL)[1]


@pytest.mark.parametrize("page", ["README.md", "docs/researcher/study-file.md"])
def test_the_study_file_shown_is_valid(tmp_path, page):
    shown = sufo_core.fetch("synthetic-prostate", tmp_path)
    shown.write_text(example(page, "toml"), "utf-8")
    assert sufo_core.check(shown).tasks["primary_gleason"].used == 600


@pytest.mark.parametrize("page", [page for page in PAGES if "researcher" in page])
def test_every_part_of_a_study_file_shown_is_valid(page):
    for part in re.findall("```toml\n(.*?)```", manual(page), re.DOTALL):
        whole, shown = tomllib.loads(example("README.md", "toml")), tomllib.loads(part)
        if not shown.get("data", {}).keys() & {"path", "files"}:
            shown["data"] = whole["data"] | shown.get("data", {})
        shown = whole | shown
        assert settings.Settings.model_validate(shown).tasks


def test_the_sign_in_file_shown_is_valid():
    shown = example("docs/administrator/server.md", "toml").replace(
        '"..."', f'"{"0123456789abcdef" * 4}"'
    )
    assert read_sign_in(tomllib.loads(shown)).origin == "https://sufo.hospital.example"


def commands(page):
    blocks = re.findall("```sh\n(.*?)```", manual(page), re.DOTALL)
    lines = "".join(blocks).replace("python3 start.py", "sufo").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def test_the_readmes_commands_lead_from_a_table_to_an_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    opened = []
    monkeypatch.setattr("sufo_core.launch.serve", lambda folder, **_: opened.append(folder))
    monkeypatch.setattr("sufo_core.launch.user_data_path", lambda *_, **__: tmp_path / "data")
    shown = sufo_core.fetch("synthetic-prostate", tmp_path)
    shown.write_text(example("README.md", "toml"), "utf-8")
    edit(shown, "sentence-transformers/all-MiniLM-L6-v2", make_model(tmp_path / "tiny").as_posix())
    for _, *arguments in commands("README.md"):
        if arguments != ["test"]:
            assert cli.main(arguments) == 0
    assert all((folder / "manifest.json").exists() for folder in opened)
    assert Path("studies/first") in opened
    assert Path("report.html").stat().st_size
    assert (
        len(pd.read_excel("outliers.xlsx", engine="calamine"))
        == len(sufo_core.show("studies/first", "queue"))
        > 0
    )


@pytest.mark.parametrize("page", ["README.md", *PAGES])
def test_a_pages_commands_and_links_exist(page):
    for words in commands(page):
        if words[0] == "sufo" and words[1] not in ("test", "wheels", "install"):
            assert cli.build_parser().parse_args(words[1:]).action
        elif "-m" in words:
            module = ROOT.joinpath(*words[words.index("-m") + 1].split("."))
            assert module.with_suffix(".py").exists() or (module / "__main__.py").exists()
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", manual(page)):
        linked = (ROOT / page).parent / (target or Path(page).name)
        assert linked.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in {
                re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in titles
            }


def test_the_benchmark_command_starts():
    shown = subprocess.run(
        [sys.executable, "-m", "benchmarks", "--help"], cwd=ROOT, capture_output=True, text=True
    )
    assert "--only" in shown.stdout


@pytest.mark.slow
def test_the_python_example_runs_and_finds_the_bundled_study_up_to_date(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "data" / "example", "demo/study")
    # Loading a model, as any training would, now fails.
    monkeypatch.setattr("sufo_core.pipeline.models.Models.load", None)
    names = {}
    exec(example("docs/researcher/commands.md", "python"), names)
    assert len(names["scores"]) == 6 * 3 * 3
    assert len((tmp_path / "outliers.csv").read_text().splitlines()) == len(names["table"]) + 1


def test_the_bundled_pairs_are_up_to_date(tmp_path, monkeypatch):
    monkeypatch.setattr("sufo_core.pipeline.models.Models.load", None)
    bundled = shutil.copytree(ROOT / "data" / "example-pairs", tmp_path / "study")
    before = (bundled / "manifest.json").read_bytes()
    sufo_core.run(sufo_core.fetch("synthetic-pairs", tmp_path), bundled, progress=False)
    assert (bundled / "manifest.json").read_bytes() == before


def test_the_arrays_example_runs_and_every_function_is_documented():
    names = {}
    exec(example("docs/researcher/arrays.md", "python"), names)
    assert names["probes"]["macro_f1"].iloc[-1] > 0.9
    for name, function in vars(arrays).items():
        if inspect.isfunction(function) and function.__module__ == arrays.__name__:
            assert f"| `{name}(" in manual("docs/researcher/arrays.md")


def test_every_setting_and_table_is_documented():
    whole = "".join(map(manual, PAGES))
    for key in (key for section in Section.__subclasses__() for key in section.model_fields):
        assert re.search(rf"[`\[]{key}\b|^{key} =", whole, re.MULTILINE), key
    for table in TABLES:
        assert f"| `{table}` |" in whole
