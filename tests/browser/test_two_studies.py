"""Two studies in two tabs, through a restart and a lost connection."""

import signal

import pytest
from playwright.sync_api import expect

from sufo_core.review.session import Review
from sufo_core.review.store import VerdictStore
from sufo_core.study.reader import Study
from tests.browser import driver
from tests.browser.driver import wait_for_report
from tests.support import SECRET, twin_of

CONNECTED = "[data-test-connection-state=CONNECTED]"
# Keeps each connection within reach, so that a test can cut it.
KEEP_SOCKETS = """
window.sockets = [];
window.WebSocket = class extends WebSocket {
    constructor(...given) { super(...given); window.sockets.push(this); }
};"""


def stored(study):
    return [(event.report_id, event.category) for event in VerdictStore(study.folder).events()]


@pytest.mark.drill
def test_each_verdict_reaches_the_study_of_its_own_tab(page, serve, project, study, tmp_path):
    # The same reports, labels and queue, so that nothing but its id tells the twin apart.
    twin = Study(twin_of(project, tmp_path / "studies" / "twin") / "study")
    server = serve(
        *("sufo_core", "app", study.folder, "--no-browser", "--studies", tmp_path / "studies"),
        STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL="0",
    )
    queue = Review(study, "colour", "Tester").unseen
    page.context.add_init_script(KEEP_SOCKETS)
    page.goto(f"{server.url}/review")
    driver.give_name(page)
    opener = page.context.new_page()
    opener.goto(f"{server.url}/studies")
    opener.get_by_role("link", name="Open twin").click()
    expect(opener.locator(".sufo-study")).to_have_text("Twin")
    with page.context.expect_page() as opened:
        opener.get_by_test_id("stTopNavLink").filter(has_text="Review").click(button="middle")
    tabs = {page: (study, "0"), opened.value: (twin, "5")}
    driver.visit(opener, "Export")

    def judge(turn):
        for tab, (own, key) in tabs.items():
            tab.bring_to_front()
            expect(tab.locator(CONNECTED)).to_be_visible(timeout=90_000)
            driver.settle(tab)
            wait_for_report(tab, queue[turn])
            tab.keyboard.press(key)
            wait_for_report(tab, queue[turn + 1])
            expect(tab.locator(".sufo-study")).to_have_text(own.settings.title)
            assert f"study={own.manifest.id}" in tab.url

    judge(0)
    server.kill()
    expect(opener.locator(CONNECTED)).to_have_count(0)
    server.start()
    judge(1)
    for tab in tabs:
        tab.evaluate("sockets.at(-1).close()")
        tab.wait_for_function("sockets.at(-1).readyState === WebSocket.OPEN")
        driver.visit(tab, "Team")
        driver.visit(tab, "Review")
    judge(2)
    assert stored(study) == [(one, "clear") for one in queue[:3]]
    assert stored(twin) == [(one, "boundary") for one in queue[:3]]

    # This tab has not been touched since the restart.
    opener.bring_to_front()
    expect(opener.locator(CONNECTED)).to_be_visible(timeout=90_000)
    driver.settle(opener)
    with opener.expect_download() as download:
        opener.get_by_role("button", name="Download CSV").click()
    assert download.value.path().read_text().count(",boundary,Boundary,") == 3

    # Another study, on the same port, takes nothing from a tab that was open on this one.
    server.kill()
    serve("sufo_core", "app", twin.folder, "--no-browser", port=server.port)
    page.bring_to_front()
    expect(page.get_by_text("That study is not here")).to_be_visible(timeout=90_000)
    page.keyboard.press("0")
    driver.settle(page)
    assert len(stored(study)) == len(stored(twin)) == 3


def test_a_download_never_holds_what_was_just_unticked(page, server):
    page.goto(f"{server.url}/export")
    page.get_by_text("Include report text").click()
    download = page.get_by_role("button", name="Download CSV")
    expect(page.locator('[class*="-with-text-"]')).to_have_count(4)
    with page.expect_download() as got:
        download.click()
    assert SECRET in got.value.path().read_text()
    server.process.send_signal(signal.SIGSTOP)  # It stands still, as a slow one would.
    page.get_by_text("Include report text").click()
    expect(download).to_be_hidden()
    server.process.send_signal(signal.SIGCONT)
    with page.expect_download() as got:
        download.click()
    assert SECRET not in got.value.path().read_text()
