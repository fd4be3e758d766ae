import io
import json
import subprocess
import sys

import pandas as pd
import pytest

from sufo_core.cli import main
from tests.support import SECRET, edit

RUN = ["task", "model", "seed", "fold", "variant"]
WITHOUT = """
import sys
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *more: None if name == {!r} else find(name, *more)
from sufo_core.cli import main
sys.exit(main())
"""


def without(package, *arguments, cwd):
    command = [sys.executable, "-c", WITHOUT.format(package), *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_check_prints_json(trained, capsys):
    assert main(["check", str(trained / "study.toml"), "--json"]) == 0
    checked = json.loads(capsys.readouterr().out)
    expected = pd.read_csv(trained / "reports.csv")["colour"].value_counts().to_dict()
    assert (checked["reports"], checked["tasks"]["colour"]["labels"]) == (150, expected)


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        ("scores", [*RUN, "split", "macro_f1", "accuracy"]),
        ("outliers", [*RUN, "report_id", "split", "label", "predicted", "pc1", "pc2", "status"]),
        ("queue", ["task", "rank", "report_id", "label", "suggested_label", "reason"]),
    ],
)
def test_show_lists_the_tables_and_prints_each_as_csv(trained, capsys, table, columns):
    main(["show", str(trained / "study")])
    assert table in capsys.readouterr().out.split()
    main(["show", str(trained / "study"), table])
    shown = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert shown.columns[: len(columns)].tolist() == columns
    assert len(shown)


def test_run_shows_progress_and_scores_but_no_report(project, capsys):
    edit(project / "study.toml", "epochs = 4", "epochs = 3")
    assert main(["run", str(project / "study.toml"), "--out", str(project / "new")]) == 0
    out, err = capsys.readouterr()
    assert "[2/2] size, tiny, seed 0: done" in err
    assert "100%" in err
    assert "macro_f1" in out
    assert SECRET not in out + err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check absent.toml", "Cannot read the study file"),
        ("check reports.csv", "not valid TOML"),
        ("show . scores", "not a study folder"),
        ("show study score", "Did you mean 'scores'"),
        ("export study --out table.pdf", "end its name in one of .xlsx, .csv"),
        ("export study --out absent/table.csv", "folder does not exist"),
        ("fetch tcga", "There are: tcga-prad"),
        ("app absent", "not a study folder"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(project, capsys, monkeypatch, arguments, message):
    monkeypatch.chdir(project)
    assert main(arguments.split()) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert message in err


@pytest.mark.parametrize(
    "arguments",
    [
        "check study.toml",
        "show study queue",
        "export study --out o.csv",
        "run study.toml --out study",
    ],
)
def test_only_training_needs_torch(project, arguments):
    ended = without("torch", *arguments.split(), cwd=project)
    assert ended.returncode == 0, ended.stderr


def test_training_without_torch_says_what_to_install(project):
    ended = without("torch", "run", "study.toml", "--out", "new", cwd=project)
    assert ended.returncode == 2
    assert 'pip install ".[train]"' in ended.stderr


def test_help_does_not_wait_for_pandas(tmp_path):
    assert "export" in without("pandas", "--help", cwd=tmp_path).stdout


def test_a_hint_names_the_command_as_it_was_started(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SUFO_COMMAND", "python3 start.py")
    assert main(["fetch", "synthetic-pairs", "--out", "my data"]) == 0
    assert 'with: python3 start.py run "my data/study.toml"' in capsys.readouterr().out
