"""Several reviewers, several tabs, and a disk that fails."""

import os
import resource
import shutil
import subprocess
import sys
import time
from collections import Counter

import pandas as pd
import pytest
from playwright.sync_api import expect

import sufo_core
from sufo_core.review.session import Review
from sufo_core.review.store import VerdictStore
from sufo_core.study.reader import Study
from tests.browser import driver
from tests.browser.driver import wait_for_report
from tests.support import edit

KEYS = {"0": "clear", "2": "inconsistent", "3": "multiple_sources", "5": "boundary"}
REVIEWER = """
import sys, time
from pathlib import Path
from sufo_core.review.session import Review
from sufo_core.study.reader import Study
review = Review(Study(Path(sys.argv[1])), "colour", sys.argv[2])
print(flush=True)
sys.stdin.readline()
for report_id in review.unseen[: int(sys.argv[3])]:
    review.judge(report_id, "boundary", note=report_id)
    print(report_id, flush=True)
    time.sleep(1)
"""
# Permissions do not bind root, unless it gives up these two rights.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)


def start(page, server, name, path="review"):
    page.goto(f"{server.url}/{path}")
    driver.give_name(page, name)
    page.wait_for_timeout(driver.SETTLE_MS)
    return page


def stored(study):
    events = VerdictStore(study.folder).events()
    return [(event.reviewer, event.report_id, event.category) for event in events]


@pytest.mark.drill
@pytest.mark.slow
def test_many_reviewers_an_export_and_a_run_at_once(new_page, server, study, project, sized):
    browsers, others, reports = sized((2, 2, 4), (4, 16, 15))
    # The run trains the other task anew, so that this task's queue stays as it is.
    edit(project / "study.toml", 'focus = ["size"]', 'focus = ["size", "shade"]')
    queue = Review(study, "colour", "anyone").unseen[:reports]
    pages = [start(new_page(), server, f"browser {index}") for index in range(browsers)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    scripts = [
        subprocess.Popen(
            [sys.executable, "-c", REVIEWER, study.folder, f"script {n}", str(reports)], **pipes
        )
        for n in range(others)
    ]
    for script in scripts:
        script.stdout.readline()
    sufo = [sys.executable, "-m", "sufo_core"]
    started = time.perf_counter()
    run = subprocess.Popen([*sufo, "run", project / "study.toml", "--out", study.folder])
    for script in scripts:
        print(file=script.stdin, flush=True)

    expected = [(f"script {n}", one, "boundary") for n in range(others) for one in queue]
    exports = []
    for turn, report_id in enumerate(queue):
        if turn % 5 == 1:
            out = project / f"export-{turn}.parquet"
            exports.append(
                (out, subprocess.Popen([*sufo, "export", study.folder, "--out", out, "--history"]))
            )
        for page in pages:
            wait_for_report(page, report_id)
        for index, page in enumerate(pages):
            key = list(KEYS)[(turn + index) % len(KEYS)]
            page.keyboard.press(key)
            expected.append((f"browser {index}", report_id, KEYS[key]))
    for page in pages:
        expect(page.locator(".desk-status")).to_contain_text(f"Saved. {queue[-1]}")
    assert [script.communicate()[0].split() for script in scripts] == [queue] * others
    assert run.wait() == 0

    assert Counter(stored(study)) == Counter(expected)
    events = VerdictStore(study.folder).events()
    assert all(event.note in ("", event.report_id) for event in events)
    for out, export in exports:
        assert export.wait() == 0
        exported = pd.read_parquet(out)["event_id"].tolist()
        assert exported == [event.event_id for event in events[: max(1, len(exported))]]
    assert Study(study.folder).runs("size")[0].id != study.runs("size")[0].id
    took = time.perf_counter() - started
    print(
        f"{browsers} browsers, {others} processes: {len(events)} verdicts, each once, {took:.0f} s"
    )


@pytest.mark.drill
def test_two_tabs_of_one_reviewer_do_not_clobber_each_other(page, server, study):
    first, second = Review(study, "colour", "Tester").unseen[:2]
    start(page, server, "Tester")
    tab = page.context.new_page()
    tab.goto(f"{server.url}/review")
    wait_for_report(tab, first)
    page.keyboard.press("5")
    wait_for_report(page, second)

    tab.get_by_label("Note").fill("from the other tab")
    tab.keyboard.press("Enter")
    tab.keyboard.press("0")
    expect(tab.locator(".desk-error")).to_contain_text("judged in another tab: Boundary")
    expect(tab.get_by_label("Note")).to_have_value("from the other tab")
    wait_for_report(tab, first)
    assert stored(study) == [("Tester", first, "boundary")]
    tab.keyboard.press("0")
    wait_for_report(tab, second)
    assert stored(study)[1:] == [("Tester", first, "clear")]


@pytest.mark.drill
@pytest.mark.parametrize("fault", ["full disk", "read-only folder"])
def test_a_failing_disk_is_shown_and_loses_nothing(page, serve, study, fault):
    server = serve("sufo_core", "app", study.folder, "--no-browser", wrapper=UNPRIVILEGED)
    first, second, third = Review(study, "colour", "Tester").unseen[:3]
    start(page, server, "Tester").keyboard.press("0")
    wait_for_report(page, second)

    def set_failing(failing):
        if fault == "full disk":  # No file may grow, as on a disk with no room.
            room = 0 if failing else resource.RLIM_INFINITY
            resource.prlimit(
                server.process.pid, resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY)
            )
        else:
            for path in (study.folder, *study.folder.glob("*verdicts*")):
                path.chmod(0o500 if failing else 0o700)

    set_failing(True)
    page.keyboard.type("nkeep this\n5")
    expect(page.locator(".desk-error")).to_contain_text("Not saved. Cannot use verdicts.duckdb")
    expect(page.locator(".desk-error")).to_be_in_viewport(ratio=1)
    expect(page.locator(".desk-error")).not_to_contain_text("restore")
    expect(page.get_by_label("Note")).to_have_value("keep this")
    wait_for_report(page, second)
    set_failing(False)
    page.keyboard.press("5")
    wait_for_report(page, third)
    assert stored(study) == [("Tester", first, "clear"), ("Tester", second, "boundary")]
    assert VerdictStore(study.folder).events()[-1].note == "keep this"


@pytest.mark.drill
@pytest.mark.parametrize("theme", ["light", pytest.param("dark", marks=pytest.mark.slow)])
def test_the_whole_review_works_by_keyboard(new_page, server, study, theme):
    first, second, third = Review(study, "colour", "Tester").unseen[:3]
    page = new_page(color_scheme=theme)
    page.goto(f"{server.url}/review")
    assert page.evaluate("!document.createElement('canvas').getContext('webgl')")
    page.get_by_label("Your name").wait_for()
    driver.tab_to(page, page.get_by_label("Your name"))
    page.keyboard.type("Tester\n")
    for report_id, key in [(first, "s"), (second, "ArrowRight"), (third, "5")]:
        wait_for_report(page, report_id)
        page.keyboard.press(key)
    expect(page.locator(".desk-status")).to_have_text(f"Saved. {third}: Boundary")
    for part in page.locator(".desk button:visible, .sufo-progress, .st-key-search").all():
        expect(part).to_be_in_viewport(ratio=1)
    red = page.locator(".desk").evaluate("desk => +getComputedStyle(desk).color.match(/\\d+/)[0]")
    assert (red > 200) == (theme == "dark")

    page.keyboard.type("/0100\n")
    wait_for_report(page, "0100")
    assert "0100" not in page.url
    page.wait_for_timeout(500)
    page.keyboard.press("0")
    expect(page.get_by_text("end of this list")).to_be_visible()
    driver.tab_to(page, page.get_by_role("button", name="Back to your queue"))
    page.keyboard.press("Enter")
    wait_for_report(page, second)

    driver.tab_to(page, page.get_by_role("combobox", name="Your verdict"))
    page.keyboard.type("Bound")
    page.get_by_role("option", name="Boundary").wait_for()
    page.keyboard.press("Enter")
    wait_for_report(page, third)
    expect(page.locator(".desk-earlier")).to_have_text("Your verdict so far: Boundary")
    page.keyboard.press("2")
    expect(page.locator(".desk-status")).to_contain_text("Inconsistent")
    answers = [(first, None), (third, "boundary"), ("0100", "clear"), (third, "inconsistent")]
    assert [event[1:] for event in stored(study)] == answers


def test_the_history_holds_what_was_on_the_page_though_the_study_has_moved_on(page, server, study):
    review = Review(study, "colour", "Tester")
    start(page, server, "Tester")
    shutil.rmtree(study.runs("colour")[0].folder)
    page.keyboard.press("0")
    expect(page.locator(".desk-status")).to_contain_text("Saved")
    (event,) = VerdictStore(study.folder).events()
    assert (event.listed_as, event.shown_prediction) == (
        "flagged",
        review.suggestion(review.unseen[0]),
    )


def test_a_lead_sees_the_agreement_and_adjudicates(page, server, study):
    for name, category in {"<b>one</b>": "clear", "*two*": "boundary"}.items():
        Review(study, "colour", name).judge("0007", category, note="<i>why</i>")
        Review(study, "colour", name).judge("0021", "clear")
    start(page, server, "Lead", f"review?report={study.reports.at['0007', 'key']}")
    assert "why" not in page.content()
    driver.visit(page, "Team")
    expect(page.get_by_role("cell", name="*two* and <b>one</b>")).to_be_visible()
    expect(page.get_by_text("All 4 events are backed up")).to_be_visible()
    page.get_by_role("button", name="Adjudicate").click()
    wait_for_report(page, "0007")
    expect(page.locator(".desk-others p").last).to_have_text("*two*: Boundary “<i>why</i>”")
    page.keyboard.press("2")
    expect(page.get_by_text("No disagreement is left")).to_be_visible()
    final = sufo_core.export(study.folder).query("report_id == '0007'").iloc[0]
    assert final[["category", "decided_by", "reviewer"]].tolist() == [
        "inconsistent",
        "adjudication",
        "Lead",
    ]


def test_a_blind_study_opens_on_the_review_alone_and_sends_no_hint(page, serve, project):
    own = "categories.scan.name = '<b>Poor</b> scan'"
    edit(project / "study.toml", "[training]", f"[review]\nblind = true\n{own}\n[training]")
    study = Study(sufo_core.run(project / "study.toml", project / "study", progress=False))
    sent = []
    page.on("websocket", lambda socket: socket.on("framereceived", sent.append))
    start(page, serve("sufo_core", "app", study.folder, "--no-browser"), "Tester", "outliers")
    for report_id in Review(study, "colour", "Tester").unseen[:4]:
        wait_for_report(page, report_id)
        page.keyboard.press("8")
    expect(page.locator(".desk-status")).to_contain_text("<b>Poor</b> scan")
    hints = ("suggest label", "Reads like", "Reads unlike", "Not flagged", "misplaced", "tiny")
    assert not any(hint.encode() in frame for hint in hints for frame in sent)

    page.goto(serve("sufo_core", "app", study.folder, "--no-browser", "--lead").url + "/team")
    expect(page.get_by_text("Flagged reports against controls")).to_be_visible()
