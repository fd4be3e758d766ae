"""SUFO's wheel in Windows' own Python, under Wine, without torch.

It needs `wine`, `micromamba` and `x86_64-w64-mingw32-gcc`, and fetches Python and the wheels once,
into .pytest_cache.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.driver import ROOT, free_port, give_name, launch
from tests.support import make_rows

# Wheels that are built with Rust ask for this function, which Wine 8 lacks.
RANDOM_BYTES = """
__declspec(dllimport) unsigned char SystemFunction036(void *, unsigned long);
__declspec(dllexport) int ProcessPrng(void *to, unsigned long long size) {
    return SystemFunction036(to, size);
}
"""
STUDY_FILE = """
data = { path = "comptes rendus é.xlsx", id = "id", text = "text" }
tasks.colour.label = "colour"
models.rule.predictions = { colour = "rule" }
"""


def call(*command, **options):
    """Wine's Python needs a pipe for each of its three streams."""
    done = subprocess.run(list(map(str, command)), input=b"", capture_output=True, **options)
    said = (done.stdout + done.stderr).decode(errors="replace")
    assert done.returncode == 0, said
    return said


def install_python(folder):
    create = "micromamba", "create", "--yes", "--platform=win-64", "--channel=conda-forge"
    call(*create, "--prefix", folder, "python=3.11")
    (source := folder / "random.c").write_text(RANDOM_BYTES)
    library = folder / "bcryptprimitives.dll"
    call("x86_64-w64-mingw32-gcc", "-shared", source, "-ladvapi32", "-o", library)


@pytest.fixture(scope="module")
def sufo(request, tmp_path_factory):
    """The command, with its environment."""
    home, wheels = request.config.cache.mkdir("wine"), tmp_path_factory.mktemp("wheels")
    pip, python = (sys.executable, "-m", "pip"), home / "python"
    call(*pip, "wheel", "--no-deps", "--wheel-dir", wheels, ROOT)
    install = (*pip, "install", "--upgrade", "--target", python / "Lib" / "site-packages")
    install += ("--platform=win_amd64", "--python-version=3.11", "--only-binary=:all:")
    if not (home / "ready").exists():
        install_python(python)
        call(*install, *wheels.iterdir(), "colorama", "tzdata")  # pip asks Linux what it needs.
        (home / "ready").touch()
    call(*install, "--no-deps", *wheels.iterdir())
    environment = {name: own for name, own in os.environ.items() if "PYTHON" not in name} | {
        "WINEPREFIX": str(home / "prefix"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree=;mshtml=",
        "LC_ALL": "C.UTF-8",
    }
    call("wine", "winecfg", "/v", "win10", env=environment)
    yield ["wine", python / "python.exe", "-m", "sufo_core"], environment
    subprocess.run(["wineserver", "--kill"], env=environment)


def test_a_table_is_checked_and_a_study_of_answers_is_run(sufo, tmp_path):
    (command, environment), folder = sufo, tmp_path / "Données de l’hôpital"
    folder.mkdir()
    table = pd.DataFrame(make_rows()).replace({"colour": {"red": "ερυθρό"}})
    table.assign(rule=table["colour"]).to_excel(folder / "comptes rendus é.xlsx", index=False)
    (folder / "étude 1.toml").write_text(STUDY_FILE, "utf-8")
    there = {"cwd": folder, "env": environment}
    assert "150" in call(*command, "check", "étude 1.toml", **there)
    assert "up to date" in call(*command, "run", "étude 1.toml", "--out", "résultat 1", **there)
    assert "L1 n-grams" in call(*command, "show", "résultat 1", "summary", **there)


def test_a_verdict_is_saved_backed_up_restored_and_exported(sufo, example):
    (command, environment), port = sufo, free_port()
    there, url = {"cwd": example.parent, "env": environment}, f"http://127.0.0.1:{port}"
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    app = [*command, "app", example.name, "--no-browser", f"--port={port}"]
    with subprocess.Popen(app, **pipes, **there) as server, sync_playwright() as playwright:
        try:
            for _ in range(600):
                assert server.poll() is None, server.stderr.read()
                with suppress(OSError), build_opener(ProxyHandler({})).open(url):
                    break
                time.sleep(0.5)
            page = launch(playwright).new_page()
            page.set_default_timeout(180_000)
            page.goto(url)
            page.locator(".js-plotly-plot").wait_for()
            page.goto(f"{url}/review")
            give_name(page, "Zoë")
            page.wait_for_timeout(1000)
            page.keyboard.press("5")
            expect(page.locator(".desk-status")).to_contain_text("Saved", timeout=60_000)
        finally:
            subprocess.run(["wineserver", "--kill"], env=environment)

    kept = max((example / "backups").iterdir())
    for store in example.glob("verdicts.duckdb*"):
        store.unlink()
    call(*command, "restore", example.name, f"{example.name}\\backups\\{kept.name}", **there)
    call(*command, "export", example.name, "--out", "résultat final.xlsx", **there)
    table = pd.read_excel(example.parent / "résultat final.xlsx", engine="calamine")
    reviewed = table[table["review"] == "reviewed"]
    assert reviewed[["reviewer", "category"]].to_numpy().tolist() == [["Zoë", "boundary"]]
