"""SUFO as a user gets it: in a clean environment, away from the checkout."""

import ast
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from playwright.sync_api import expect, sync_playwright

from start import PROGRAMS, PYTHON, ROOT
from tests.browser.driver import Server, launch
from tests.support import make_rows, write_study

SHIPPED = (
    "sufo_core",
    "pages",
    "data",
    ".streamlit",
    "app.py",
    "start.py",
    "pyproject.toml",
    "README.md",
)


def call(*command, cwd, env=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_every_library_that_the_product_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    listed = [*project["dependencies"], *extras["train"], *extras["cluster"]]
    declared = {canonicalize_name(Requirement(line).name) for line in listed}
    imported = set()
    for path in [ROOT / "app.py", *ROOT.glob("sufo_core/**/*.py"), *ROOT.glob("pages/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {one.name.partition(".")[0] for one in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    owners = packages_distributions()
    lacking = {
        name
        for name in imported - {*sys.stdlib_module_names, "sufo_core", "pages"}
        if not declared & set(map(canonicalize_name, owners.get(name, [])))
    }
    assert not lacking


@pytest.mark.slow
def test_a_wheel_serves_without_torch_and_it_and_git_train_and_predict(tmp_path, tiny_model):
    source = tmp_path / "source"
    source.mkdir()
    for name in (*SHIPPED, ".gitignore"):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    for step in (["init"], ["add", "."], ["commit", "-m", "SUFO"]):
        call("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *step, cwd=source)
    call(sys.executable, "start.py", "wheels", cwd=source)
    # With the folder of wheels, the first command needs no index: this one does not exist.
    offline = os.environ | {"PIP_INDEX_URL": (tmp_path / "none").as_uri(), "PIP_COMPILE": "0"}
    assert "sufo" in call(sys.executable, "start.py", "--version", cwd=source, env=offline)
    python = source / ".venv" / PROGRAMS.name / PYTHON.name
    pip = python, "-m", "pip", "install", "--no-compile"

    call(*pip, "--force-reinstall", "--no-deps", *source.glob("wheels/sufo-*.whl"), cwd=tmp_path)
    assert "torch" not in call(python, "-m", "pip", "freeze", cwd=tmp_path)
    for option, title in (((), "prostatectomy reports"), (("--pairs",), "sentence pairs")):
        app = "sufo_core", "app", "--no-browser", *option
        server = Server(tmp_path / "log", *app, python=python, XDG_DATA_HOME=str(tmp_path))
        try:
            with sync_playwright() as playwright:
                page = launch(playwright).new_page()
                page.goto(server.url, timeout=180_000)
                expect(page.locator(".sufo-study")).to_contain_text(title, timeout=180_000)
                expect(page.locator(".js-plotly-plot")).to_be_visible(timeout=180_000)
        finally:
            server.kill()

    # Torch is borrowed from this environment, since unpacking it again would take minutes.
    site = call(
        python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))", cwd=tmp_path
    )
    Path(site.strip(), "torch.pth").write_text(sysconfig.get_path("purelib"))
    study_file = write_study(tmp_path, make_rows(60), model=tiny_model)

    def run_and_predict(out):
        sufo = python.with_name("sufo")
        assert "up to date" in call(sufo, "run", study_file, "--out", out, cwd=tmp_path)
        call(sufo, "predict", out, "reports.csv", "--out", f"{out}.csv", cwd=tmp_path)
        assert len((tmp_path / f"{out}.csv").read_text().splitlines()) == 1 + 2 * 60

    run_and_predict("from-wheel")
    call(python, "-m", "pip", "uninstall", "--yes", "sufo", cwd=tmp_path)
    address = source.as_uri().replace("://", "://localhost")  # An older pip wants a host.
    call(*pip, f"sufo[train] @ git+{address}", cwd=tmp_path)
    run_and_predict("from-git")
