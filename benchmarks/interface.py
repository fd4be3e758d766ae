"""The commands, the pages and the review's keys: on the example, and on two large studies."""

import shutil
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import sufo_core
from benchmarks.large import large_study
from benchmarks.timing import report, seconds
from tests.browser.driver import ROOT, Server, give_name, launch

BARE_APP = """
import plotly.graph_objects as go
import streamlit as st

@st.fragment
def counter():
    st.session_state.count = st.session_state.get("count", 0) + st.button("Next", shortcut="0")
    st.html(f'<b class="desk-id">{st.session_state.count}</b>')

def page():
    counter()
    st.plotly_chart(go.Figure(go.Scatter(x=[1, 2], y=[1, 2], mode="markers")))

st.navigation([st.Page(page, url_path=path) for path in ("root", "deep")], position="hidden").run()
"""
CHART = ".js-plotly-plot .scatterlayer .point"
# The script has ended, and every chart is drawn: below the fold too.
PAINTED = """selector => document.querySelector(selector)
    && document.querySelector("[data-test-script-state=notRunning]")
    && !document.querySelector("[data-testid=stSkeleton]")
    && [...document.querySelectorAll("[data-testid=stPlotlyChart]")]
        .every(chart => chart.querySelector(".main-svg .trace, .main-svg .hm"))"""
PAGES = {
    "": CHART,
    "models": CHART,
    "models?about=Mistakes": ".js-plotly-plot .hm",
    **dict.fromkeys(["models?about=Learning", "models?about=Abstention"], CHART),
    **dict.fromkeys(["probing", "rsa", "dynamics", "sparsity", "outliers"], CHART),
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


def studies(folder: Path) -> dict[str, Path]:
    """Their study files, beside which they lie."""
    example = folder / "example" / "study.toml"
    if not example.exists():
        sufo_core.fetch("synthetic-prostate", example.parent)
        shutil.copytree(ROOT / "data" / "example", example.with_name("study"))
    return {
        "example": example,
        "60 runs": large_study(folder / "3000", 3000, tasks=4, depths=[12, 3, 3, 3, 3], seeds=3),
        "30,000": large_study(folder / "30000", 30_000, tasks=2, depths=[3, 3], seeds=1),
    }


def paint(page: Page, url: str, selector: str, repeats: int = 5) -> float:
    def load() -> None:
        page.goto(url)
        page.wait_for_function(PAINTED, arg=selector)

    times = []
    for _ in range(repeats):
        page.goto("about:blank")
        page.wait_for_timeout(200)
        times.append(seconds(load, 1))
    return statistics.median(times)


def key_press(page: Page) -> float:
    times = []
    for _ in range(15):
        page.wait_for_timeout(500)
        page.evaluate(WATCH)
        page.keyboard.press("0")
        times.append(page.evaluate("window.took") / 1000)
    return statistics.median(times)


def time_pages(page: Page, name: str, study: Path, bare: list[Server]) -> None:
    """On a copy, so that every call starts with no verdict."""
    stock, tuned = bare
    copy = shutil.copytree(study, stock.log.with_name(name), ignore=shutil.ignore_patterns("cache"))
    server = Server(stock.log.with_name("app.log"), "sufo_core", "app", copy, "--no-browser")
    try:
        page.context.clear_cookies()
        print(f"{name}: a new server's first page {paint(page, server.url, CHART, 1):.2f} s")
        page.goto(f"{server.url}/review")
        give_name(page)
        ours = key_press(page)
        for peer, kind in {stock: "stock", tuned: "tuned"}.items():
            paint(page, peer.url, CHART, 1)
            report(f"{name}: key to next report, saved; {kind} peer", ours, key_press(page))
        for path, selector in PAGES.items():
            first, usual = (paint(page, f"{server.url}/{path}", selector, n) for n in (1, 5))
            # Streamlit takes longer to connect from any address but the root.
            peer = paint(page, f"{stock.url}/{path and 'deep'}", CHART)
            report(f"{name}: {path or 'overview'} painted (first {first:.2f} s)", usual, peer)
    finally:
        server.kill()


def pages(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        script = Path(scratch, "bare.py")
        script.write_text(BARE_APP)
        flags = "--server.address=127.0.0.1", "--server.headless=1", "--browser.gatherUsageStats=0"
        bare = [
            Server(script.with_suffix(".log"), "streamlit", "run", script, *flags, tuning)
            for tuning in ("--runner.postScriptGC=1", "--runner.postScriptGC=0")
        ]
        try:
            page = launch(playwright).new_page()
            page.add_init_script(STAMP)
            for name, study_file in studies(folder).items():
                time_pages(page, name, study_file.with_name("study"), bare)
        finally:
            for server in bare:
                server.kill()


def commands(folder: Path) -> None:
    for name, study_file in studies(folder).items():
        study = study_file.with_name("study")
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
            kind = Path(arguments[-1]).suffix
            print(f"{name}: sufo {arguments[0]:8} {kind:6} {took:6.2f} s", flush=True)
        print(f"{name}: sufo_core.export {seconds(partial(sufo_core.export, study)):6.2f} s")
