"""What the review page shows beside a report, and the pages of a similarity study."""

import shutil

from playwright.sync_api import expect

import sufo_core
from sufo_core.review.session import Review
from sufo_core.study.reader import Study
from tests.browser.driver import (
    ROOT,
    choose,
    click_at,
    give_name,
    position,
    settle,
    visit,
    wait_for_report,
)


def events(folder):
    return sufo_core.show(folder, "events")[["task", "kind", "category"]].to_numpy().tolist()


def test_hints_similar_reports_other_tasks_and_the_yield(page, serve, tmp_path):
    folder = shutil.copytree(ROOT / "data" / "example", tmp_path / "study")
    queue = Review(Study(folder), "primary_gleason", "Tester").unseen
    page.goto(serve("sufo_core", "app", folder, "--no-browser").url + "/review")
    give_name(page)
    wait_for_report(page, queue[0])
    expect(page.locator("button:has(.hint)")).to_contain_text("Wrongly labeled")
    expect(page.locator(".sufo-report .telling").first).to_be_visible()
    page.keyboard.press("Enter")  # A hint is no choice.
    page.keyboard.press("m")
    expect(page.locator(".desk-similar p:visible")).to_have_count(3)

    page.keyboard.press("t")
    expect(page.locator(".desk-description")).to_contain_text("second number")
    wait_for_report(page, queue[0])
    page.keyboard.press("5")
    expect(page.locator(".desk-description")).to_contain_text("first number")
    wait_for_report(page, queue[0])
    expect(page.get_by_text("Also flagged: secondary_gleason")).to_have_count(0)
    page.keyboard.press("u")
    expect(page.locator(".desk-description")).to_contain_text("second number")
    wait_for_report(page, queue[0])
    page.keyboard.press("2")
    expect(page.locator(".desk-description")).to_contain_text("first number")
    assert events(folder) == [
        ["secondary_gleason", "verdict", "boundary"],
        ["secondary_gleason", "undo", ""],
        ["secondary_gleason", "verdict", "inconsistent"],
    ]

    for report_id, key in zip(queue, "20020", strict=False):
        wait_for_report(page, report_id)
        page.keyboard.press(key)
    expect(page.locator(".desk-yield")).to_have_text("2 of your last 5 had a problem.")
    choose(page, "Flagged by", "Outliers only")
    flagged = sufo_core.show(folder, "queue").query("task == 'primary_gleason' and rank > 5")
    left = (flagged["status"] != "inside").sum()
    expect(page.locator(".desk-place")).to_have_text(f"1 of {left}")
    expect(page.locator(".desk-reason")).to_contain_text("(an outlier)")
    assert left < len(flagged)


def test_a_similarity_study_has_its_own_pages_and_counts_verdicts_as_they_come(
    page, serve, tmp_path
):
    server = serve("sufo_core", "app", "--pairs", "--no-browser", XDG_DATA_HOME=str(tmp_path))
    page.goto(server.url)
    expect(page.get_by_text("Agreement with the gold scores")).to_be_visible()
    shown = set(page.get_by_test_id("stTopNavLink").all_inner_texts())
    assert not shown & {"Models", "Probing", "Sparsity", "Outliers"}
    for title, heading in {
        "Decoding": "The most for the least depth",
        "Gold RSA": "Weights within each layer",
        "Feature dynamics": "Onset",
        "Similarity": "Predicted against gold",
    }.items():
        visit(page, title)
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
    click_at(page, *position(page, 0, 0, chart=1))
    expect(page.locator(".sufo-report .sides")).to_be_visible()

    visit(page, "Errors")
    page.get_by_role("button", name="Sort the worst pairs").click()
    give_name(page)
    settle(page)
    first, second = (side.bounding_box() for side in page.locator(".sides > div").all())
    assert first["y"] == second["y"]
    page.keyboard.press("0")
    expect(page.locator(".desk-status")).to_contain_text("Unknown")
    visit(page, "Errors")
    expect(page.get_by_text("by the verdicts so far: 1 of")).to_have_count(1)
