"""Starts the dashboard, and works it as a person would."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import expect

from pages.shared.navigation import MENU, TITLES

ROOT = Path(__file__).parent.parent.parent
BROWSER_FLAGS = [
    "--disable-3d-apis",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
SETTLE_MS = 350
POSITION = """([trace, index, number]) => {
    const chart = document.querySelectorAll(".js-plotly-plot")[number];
    const { xaxis, yaxis } = chart._fullLayout, { x, y } = chart._fullData[trace];
    const { left, top } = chart.getBoundingClientRect();
    return [left + xaxis._offset + xaxis.d2p(x[index]), top + yaxis._offset + yaxis.d2p(y[index])];
}"""


def launch(playwright):
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER_FLAGS)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    def __init__(self, log, *command, port=None, wrapper=(), python=sys.executable, **environment):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log, self._command = log, [*wrapper, str(python), "-m", *map(str, command)]
        self._environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(
                filter(None, [str(Path(__file__).parent / "site"), os.environ.get("PYTHONPATH")])
            ),
            "XDG_DATA_HOME": str(log.parent),
            "STREAMLIT_SERVER_PORT": str(self.port),
            **environment,
        }
        self.start()

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self._command, env=self._environment, stdout=log, stderr=log, cwd=self.log.parent
            )
        for _ in range(600):
            assert self.process.poll() is None, self.log.read_text()
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.1)
        raise TimeoutError("The server did not start")

    def kill(self):
        self.process.kill()
        self.process.wait()


def settle(page):
    page.wait_for_timeout(SETTLE_MS)
    page.locator("[data-test-script-state=notRunning]").wait_for()
    expect(page.get_by_test_id("stException")).to_have_count(0)


def visit(page, title):
    name = next(name for name, own in TITLES.items() if own == title)
    if heading := next(heading for heading, names in MENU.items() if name in names):
        page.get_by_test_id("stTopNavSection").filter(has_text=heading).first.click()
    links = page.locator("[data-testid=stTopNavLink], [data-testid=stTopNavDropdownLink]")
    links.get_by_text(title, exact=True).click()
    settle(page)


def choose(page, title, option):
    page.get_by_role("combobox", name=title).click()
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def switch(page, option):
    page.get_by_role("radio", name=option, exact=True).click()
    settle(page)


def position(page, trace, index, chart=0):
    page.locator(".js-plotly-plot .scatterlayer .point").first.wait_for(state="attached")
    settle(page)  # A click just before may yet replace the chart.
    page.locator(".js-plotly-plot").nth(chart).scroll_into_view_if_needed()
    settle(page)
    return page.evaluate(POSITION, [trace, index, chart])


def click_at(page, x, y):
    page.mouse.move(x - 1, y)
    page.wait_for_timeout(150)
    page.mouse.click(x, y)
    settle(page)


def tab_to(page, control, key="Shift+Tab"):
    element = control.element_handle()
    for _ in range(100):
        if element.evaluate("own => own.contains(document.activeElement)"):
            return
        page.keyboard.press(key)
    raise AssertionError(f"{key} never reaches it")


def give_name(page, name="Tester"):
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")
    page.locator(".desk[data-step]").wait_for()


def wait_for_report(page, report_id):
    expect(page.locator(".desk-id")).to_have_text(report_id)
    page.wait_for_timeout(SETTLE_MS)
