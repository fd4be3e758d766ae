import pytest
from playwright.sync_api import expect

from pages.review.keys import label_keys, no_value_key
from sufo_core.review.session import Review
from sufo_core.review.store import VerdictStore
from tests.browser import driver
from tests.browser.driver import wait_for_report
from tests.support import make_rows, rerun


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
    shade = report.text_content().partition("Shade: ")[2].partition(".")[0]
    expect(page.locator(".desk-description")).to_have_text("The <i>shade</i> of the *sample*")
    expect(page.locator(".desk-label")).to_have_text(study.labels("colour")[queue[0]])
    expect(report.locator("mark")).to_have_text(["Shade", shade] * 2)
    expect(report.locator("mark").last).not_to_be_in_viewport()
    page.keyboard.type("ff")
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


@pytest.mark.parametrize(
    ("names", "keys"),
    [
        ("T1,T2,T3,T4", "1234"),
        ("N0,N1,N2,NX", "012X"),
        ("0,1", "01"),
        ("Stage I,Stage II,Stage IV", "124"),
        ("pT2,pT3a,pT3b", "2AB"),
        ("3+4,4+3,5", "AB5"),
        ("2,10,12", "ABC"),
        ("left,right,unknown", "LRA"),
        ("adenoma,atypia,benign", "CDB"),
    ],
)
def test_a_key_is_what_sets_its_label_apart_or_suggests_no_label(names, keys):
    labels = names.split(",")
    assert "".join(label_keys(labels).values()) == keys
    assert no_value_key(labels) == ("-" if "X" in keys else "X")


def test_a_double_tap_stores_nothing_and_any_label_can_be_typed(page, serve, project):
    digits = {"red": "0", "green": "1", "blue": "2"}
    rows = [row | {"colour": digits[row["colour"]]} for row in make_rows()]
    rows[0]["colour"] = "Seldom seen"
    study = rerun(project, rows)
    first, second, third = [one for one, label in study.labels("colour").items() if label == "0"][
        :3
    ]
    server = serve("sufo_core", "app", study.folder, "--no-browser")
    for report_id, typed in ((first, "1"), (second, "/seld\n"), (third, "/=New  one\n")):
        page.goto(f"{server.url}/review?task=colour&report={study.reports.at[report_id, 'key']}")
        if report_id == first:
            driver.give_name(page)
        wait_for_report(page, report_id)
        page.evaluate("""() => [..."11"].map((key) =>
            document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true })))""")
        expect(page.locator(".desk-status")).to_contain_text("double tap")
        page.wait_for_timeout(500)
        page.keyboard.type(typed)
        expect(page.locator(".desk-status")).to_contain_text("Saved")
    expected = [(first, "1"), (second, "Seldom seen"), (third, "=New one")]
    assert stored(study, "corrected_label") == expected


def test_undo_says_what_it_takes_back_and_no_note_is_lost(page, study, queue):
    page.keyboard.press("5")
    wait_for_report(page, queue[1])
    page.keyboard.type("nnot saved yet\n")
    driver.choose(page, "Task", "size")
    expect(page.locator(".desk-status")).to_have_text("")
    expect(page.locator(".desk-undoes")).to_contain_text(f"{queue[0]} (colour): Boundary")
    expect(page.locator(".desk-banner")).to_contain_text(f"Your note on {queue[1]} waits")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".desk-status")).to_have_text(f"Took back {queue[0]} (colour): Boundary")
    wait_for_report(page, queue[0])

    driver.choose(page, "Show", "Skipped")
    page.get_by_role("textbox", name="Search").fill("0100")
    page.keyboard.press("Enter")
    expect(page.locator(".desk-banner")).to_contain_text("1 report(s) of this task match")
    page.get_by_role("textbox", name="Search").fill(queue[1])
    page.keyboard.press("Enter")
    driver.settle(page)
    driver.choose(page, "Task", "colour")
    wait_for_report(page, queue[1])
    expect(page.get_by_label("Note", exact=True)).to_have_value("not saved yet")
    page.wait_for_timeout(700)
    page.get_by_role("button", name="Inconsistent report").click()
    expect(page.locator(".desk-status")).to_contain_text("Saved")
    assert stored(study, "kind", "note")[-1] == (queue[1], "verdict", "not saved yet")

    page.get_by_role("button", name="Back to your queue").click()
    expect(page.get_by_role("textbox", name="Search")).to_have_value("")
    driver.choose(page, "Task", "colour")
    page.get_by_role("button", name="My verdicts").click()
    page.get_by_role("dialog").get_by_role("button", name=f"{queue[1]}: Inconsistent").click()
    wait_for_report(page, queue[1])


def test_a_known_name_is_offered_and_resuming_it_is_said(page, server, study):
    Review(study, "size", "Dr *A*").judge("0007", "clear")
    page.goto(f"{server.url}/review")
    expect(page.get_by_text("Dr *A*, with 1 verdict(s)")).to_be_visible()
    driver.give_name(page, "dr *a*")
    expect(page.locator(".desk-banner")).to_contain_text("carrying on as Dr *A*, who has given 1")


def test_every_control_is_in_view_on_a_small_laptop(page, queue):
    page.set_viewport_size({"width": 1280, "height": 600})
    page.keyboard.press("0")
    wait_for_report(page, queue[1])
    for keys in ("", "1"):
        page.keyboard.type(keys)
        for control in page.locator(".desk :is(button, input):visible, .sufo-study").all():
            expect(control).to_be_in_viewport(ratio=0.99)
    page.get_by_role("button", name="Examples").click()
    expect(page.get_by_role("dialog")).to_contain_text("Right kidney")
