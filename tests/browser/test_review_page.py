import pytest
from playwright.sync_api import expect

from pages.review.wording import label_keys
from sufo_core.review.session import Review
from sufo_core.review.store import VerdictStore
from tests.browser import driver
from tests.browser.driver import wait_for_report


@pytest.fixture
def queue(page, server, study):
    """Opens the review on its first report, and returns the queue's ids."""
    queue = Review(study, "colour", "Tester").unseen
    page.goto(f"{server.url}/review")
    driver.give_name(page)
    wait_for_report(page, queue[0])
    return queue


def stored(study, *fields):
    events = VerdictStore(study.folder).events()
    return [tuple(getattr(event, field) for field in ("report_id", *fields)) for event in events]


def test_the_report_is_shown_as_typed_with_its_hits_beside_the_controls(page, study, queue):
    report = page.locator(".sufo-report")
    assert report.text_content() == study.reports.at[queue[0], "text"]
    expect(page.locator(".desk-description")).to_have_text("The <i>shade</i> of the *sample*")
    expect(page.locator(".desk-label")).to_have_text(study.labels("colour")[queue[0]])
    expect(report.locator("mark")).to_have_text(["Shade", "Shade"])
    expect(report.locator("mark").last).not_to_be_in_viewport()
    page.keyboard.press("f")
    expect(report.locator("mark").last).to_be_in_viewport()
    for button in page.locator(".desk button:visible").all():
        expect(button).to_be_in_viewport(ratio=1)


def test_every_answer_has_a_key_and_a_reload_resumes(page, study, queue):
    right = Review(study, "colour", "Tester").suggestion(queue[1])
    keys = [
        ["0"],
        ["1", label_keys(study.label_names("colour"))[right]],
        ["1", "x"],
        ["1", "Escape", "Numpad2"],
        *"34567s",
    ]
    for index, presses in enumerate(keys):
        wait_for_report(page, queue[index])
        if index == 4:
            page.keyboard.press("n")
            page.keyboard.type("3 cores, rescan\n")
        for key in presses:
            page.keyboard.press(key)
    wait_for_report(page, queue[10])
    categories = ["clear", "wrong_label", "wrong_label", "inconsistent", "multiple_sources"]
    categories += ["not_reported", "boundary", "other_hard", "cannot_judge", None]
    corrections = [None, right, ""] + [None] * 7
    notes = [""] * 4 + ["3 cores, rescan"] + [""] * 5
    expected = list(zip(queue, categories, corrections, notes, strict=False))
    assert stored(study, "category", "corrected_label", "note") == expected

    page.reload()
    wait_for_report(page, queue[10])
    for index in range(9, 3, -1):
        page.keyboard.press("u")
        wait_for_report(page, queue[index])
    expect(page.get_by_label("Note")).to_have_value("3 cores, rescan")
    expect(page.get_by_text(f"4 of {len(queue)} reviewed")).to_be_visible()


def test_fast_held_and_doubled_input_never_reaches_the_next_report(page, study, queue):
    # Sent from inside the page, so that a busy machine cannot stretch the gaps.
    page.evaluate("""async () => {
        for (const key of "23456702345") {
            document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
            await new Promise((done) => setTimeout(done, 60));
        }
    }""")
    wait_for_report(page, queue[1])
    for _ in range(4):
        page.keyboard.down("3")
        page.wait_for_timeout(400)
    page.keyboard.up("3")
    wait_for_report(page, queue[2])
    page.get_by_role("button", name="Boundary").dblclick(delay=200)
    wait_for_report(page, queue[3])
    page.keyboard.press("Control+0")
    driver.choose(page, "Task", "size")
    driver.choose(page, "Task", "colour")
    wait_for_report(page, queue[3])
    page.keyboard.press("0")
    wait_for_report(page, queue[4])
    categories = ["inconsistent", "multiple_sources", "boundary", "clear"]
    assert stored(study, "category") == list(zip(queue, categories, strict=False))


def test_a_failed_save_says_so_and_keeps_the_input(page, study, queue):
    blocker = study.folder / "verdicts.duckdb"
    blocker.mkdir()
    page.get_by_label("Note").fill("keep this")
    for key in ("Enter", "1", "x"):
        page.keyboard.press(key)
    expect(page.locator(".desk-error")).to_contain_text("Not saved. Cannot use verdicts.duckdb")
    expect(page.locator(".desk-error")).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("Note")).to_have_value("keep this")
    wait_for_report(page, queue[0])

    blocker.rmdir()
    page.keyboard.press("x")
    wait_for_report(page, queue[1])
    expect(page.locator(".desk-error")).to_be_hidden()
    expect(page.get_by_label("Note")).to_have_value("")
    assert stored(study, "category", "note") == [(queue[0], "wrong_label", "keep this")]


def test_a_stopped_server_is_reported_and_the_verdict_can_be_given_again(
    page, server, study, queue
):
    page.get_by_label("Note").fill("keep this")
    page.keyboard.press("Enter")
    server.kill()
    page.keyboard.press("2")
    expect(page.locator(".desk-error")).to_contain_text("SUFO does not answer")
    server.start()
    expect(page.locator("[data-test-connection-state=CONNECTED]")).to_be_visible(timeout=90_000)
    driver.settle(page)
    wait_for_report(page, queue[0])
    page.keyboard.press("2")
    wait_for_report(page, queue[1])
    assert stored(study, "category", "note") == [(queue[0], "inconsistent", "keep this")]


def test_the_queue_ends_and_skipped_reports_can_be_gone_through(page, study, queue):
    elsewhere = Review(study, "colour", "Tester")
    for report_id in queue[1:]:
        elsewhere.judge(report_id, "clear")
    page.keyboard.press("s")
    expect(page.get_by_text("end of this queue, with 1 skipped")).to_be_visible()
    page.get_by_role("button", name="Go through the skipped reports").click()
    expect(page.locator(".sufo-report")).to_be_visible()
    wait_for_report(page, queue[0])
    page.keyboard.press("0")
    expect(page.get_by_text("reviewed every report")).to_be_visible()

    page.get_by_role("button", name="Change name").click()
    driver.give_name(page, "<b>Second</b> *é*")
    wait_for_report(page, queue[0])
    page.reload()
    expect(page.get_by_text("Reviewer: <b>Second</b> *é*")).to_be_visible()


def test_each_label_has_a_key_of_its_own_that_is_no_command():
    assert label_keys(["none", "2", "30", "1"]) == {"none": "3", "2": "2", "30": "4", "1": "1"}
    keys = list(label_keys([f"label {index}" for index in range(40)]).values())
    assert len(set(keys) - {"", *"1FMNSTUX"}) == 40 - keys.count("") == 28
