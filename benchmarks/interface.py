"""The commands, the pages and the review's keys, on the example and on 30,000 reports.

The large study is synthetic, and is trained with a tiny random model.

python -m benchmarks.interface
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import sufo_core
from benchmarks.timing import report, seconds
from tests.browser.driver import ROOT, Server, give_name, launch
from tests.support import edit, make_model, make_rows, write_study

BARE_APP = """
import plotly.graph_objects as go
import streamlit as st

@st.fragment
def counter():
    st.session_state.count = st.session_state.get("count", 0) + st.button("Next", shortcut="0")
    st.html(f'<b class="desk-id">{st.session_state.count}</b>')

counter()
st.plotly_chart(go.Figure(go.Scatter(x=[1, 2], y=[1, 2], mode="markers")))
"""
CHART = ".js-plotly-plot .scatterlayer .point"
PAGES = dict.fromkeys(
    ["", "models", "probing", "rsa", "dynamics", "sparsity", "outliers"], CHART
) | {
    "review": ".desk[data-step]",
    "team": ".sufo-table",
    "export": "[data-testid=stDataFrame] canvas",
}
WATCH = """() => { window.took = new Promise((done) => {
    const shown = () => document.querySelector(".desk-id")?.textContent, before = shown();
    const from = window.watchFrom = { time: 0 };
    const check = () => (shown() ?? before) === before
        ? requestAnimationFrame(check) : done(performance.now() - from.time);
    check();
}); }"""
STAMP = """window.addEventListener("keydown", () => {
    if (window.watchFrom) window.watchFrom.time = performance.now(); }, true)"""


def paint(page: Page, url: str, selector: str) -> float:
    def load() -> None:
        page.goto(url)
        page.wait_for_function("selector => document.querySelector(selector)", arg=selector)

    load()
    return seconds(load, 5)


def key_press(page: Page) -> float:
    times = []
    for _ in range(15):
        page.wait_for_timeout(500)
        page.evaluate(WATCH)
        page.keyboard.press("0")
        times.append(page.evaluate("window.took") / 1000)
    return statistics.median(times)


def pages(page: Page, name: str, study: Path, bare: Server) -> None:
    bare_paint, bare_key = paint(page, bare.url, CHART), key_press(page)
    server = Server(study.with_name("app.log"), "sufo_core", "app", study, "--no-browser")
    try:
        page.context.clear_cookies()
        page.goto(f"{server.url}/review")
        give_name(page)
        report(f"{name}: key to next report, saved", key_press(page), bare_key)
        for path, selector in PAGES.items():
            ours = paint(page, f"{server.url}/{path}", selector)
            report(f"{name}: {path or 'overview'} painted", ours, bare_paint)
    finally:
        server.kill()


def commands(name: str, study: Path, study_file: Path) -> None:
    for arguments in (
        ["--help"],
        ["check", study_file],
        ["show", study, "queue"],
        ["export", study, "--out", study.with_name("out.csv")],
        ["export", study, "--out", study.with_name("out.xlsx")],
        ["report", study, "--out", study.with_name("out.html")],
        ["run", study_file, "--out", study],
    ):
        command = [sys.executable, "-m", "sufo_core", *arguments]
        took = seconds(partial(subprocess.run, command, check=True, capture_output=True))
        print(
            f"{name}: sufo {arguments[0]:8} {Path(arguments[-1]).suffix:6} {took:6.2f} s",
            flush=True,
        )
    print(f"{name}: sufo_core.export {seconds(lambda: sufo_core.export(study)):6.2f} s")


def main(scratch: Path) -> None:
    small = sufo_core.fetch("synthetic-prostate", scratch / "small")
    shutil.copytree(ROOT / "data" / "example", small.with_name("study"))
    (scratch / "large").mkdir()
    large = write_study(scratch / "large", make_rows(30_000), model=make_model(scratch / "model"))
    edit(large, "epochs = 4", "epochs = 2\nbatch_size = 128")
    sufo_core.run(large, large.with_name("study"), progress=False)

    (scratch / "bare.py").write_text(BARE_APP)
    flags = ["--server.address=127.0.0.1", "--server.headless=1", "--browser.gatherUsageStats=0"]
    bare = Server(scratch / "bare.log", "streamlit", "run", scratch / "bare.py", *flags)
    try:
        with sync_playwright() as playwright:
            page = launch(playwright).new_page()
            page.add_init_script(STAMP)
            for name, study_file in {"example": small, "30,000 reports": large}.items():
                commands(name, study_file.with_name("study"), study_file)
                pages(page, name, study_file.with_name("study"), bare)
    finally:
        bare.kill()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
