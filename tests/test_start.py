"""The first command, on computers that differ from this one."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import start
from sufo_core.errors import how_to_install


def test_an_old_python_is_told_so_before_anything_is_made(tmp_path):
    source = Path(start.__file__).read_text("utf-8")
    ast.parse(source, feature_version=(3, 6))
    (tmp_path / "start.py").write_text(source, "utf-8")
    script = "import sys; sys.version_info = (3, 9); import start; start.main()"
    ended = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert "needs Python 3.11" in ended.stderr
    assert not (tmp_path / ".venv").exists()


@pytest.mark.parametrize("python", [None, "#!/bin/sh\nexit 1", "#!/bin/sh\nexit 0"])
def test_only_a_broken_environment_is_made_anew(tmp_path, monkeypatch, python):
    made = []
    monkeypatch.setattr(start, "PYTHON", tmp_path / "python")
    monkeypatch.setattr(start.venv, "create", lambda _, clear, with_pip: made.append(clear))
    if python:
        start.PYTHON.write_text(python)
        start.PYTHON.chmod(0o700)
    start.ensure_environment()
    assert made == ([] if python and python.endswith("0") else [True])


@pytest.mark.parametrize(
    ("settings", "failing", "expected"),
    [
        ({"proxy": "http://proxy.invalid"}, "nothing", ["pip uv", "uv torch==2.13.0"]),
        ({"index-url": "https://index.invalid"}, "nothing", ["pip torch==2.13.0"]),
        (
            {},
            "torch==2.13.0",
            ["pip uv", "uv torch==2.13.0", "pip torch==2.13.0", "pip torch>=2.11"],
        ),
    ],
)
def test_uv_picks_torch_unless_the_site_has_its_own_index(monkeypatch, settings, failing, expected):
    ran = []

    def succeeds(*command, **variables):
        ran.append(f"{command[2]} {command[-1]}")
        assert variables.get("HTTPS_PROXY") == (
            settings.get("proxy") if command[2] == "uv" else None
        )
        return command[-1] != failing

    monkeypatch.setattr(start, "succeeds", succeeds)
    monkeypatch.setattr(start.sys, "platform", "linux")
    monkeypatch.setattr(
        start.subprocess, "run", lambda *_, **__: subprocess.CompletedProcess((), 1)
    )
    start.install_torch(settings)
    assert ran == expected


def test_a_deep_folder_on_windows_gets_its_environment_elsewhere(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    deep = Path("/" + "folder/" * 12)
    assert start.environment_for(deep, is_windows=True).is_relative_to(tmp_path)
    assert start.environment_for(deep, is_windows=False) == deep / ".venv"


def test_advice_installs_into_the_python_that_is_running(monkeypatch):
    monkeypatch.delenv("SUFO_COMMAND", raising=False)
    assert f'"{sys.executable}" -m pip install ".[train]"' in how_to_install("train")
    monkeypatch.setenv("SUFO_COMMAND", "py start.py")
    assert how_to_install("train") == "Run: py start.py install --train"
