"""What the review page shows beside a report, and the pages of a similarity study."""

import shutil

import pytest
from playwright.sync_api import expect

import sufo_core
from sufo_core.queue.entries import task_order
from sufo_core.review.audits import task_audit
from sufo_core.review.context import other_flagged_tasks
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
from tests.support import COLOURS


def events(folder):
    return sufo_core.show(folder, "events")[["task", "kind", "category"]].to_numpy().tolist()


@pytest.mark.slow
def test_similar_reports_other_tasks_and_the_list_of_outliers(page, serve, tmp_path):
    folder = shutil.copytree(ROOT / "data" / "example", tmp_path / "study")
    review = Review(Study(folder), "primary_gleason", "Tester")
    first = next(
        one for one in review.unseen if other_flagged_tasks(review, one) == ["secondary_gleason"]
    )
    for report_id in review.unseen[: review.unseen.index(first)]:
        review.skip(report_id)
    page.goto(serve("sufo_core", "app", folder, "--no-browser").url + "/review")
    give_name(page)
    wait_for_report(page, first)
    page.keyboard.press("Enter")  # A hint is no choice.
    page.keyboard.press("m")
    expect(page.locator(".desk-similar p:visible")).to_have_count(3)

    page.keyboard.press("t")
    expect(page.locator(".desk-description")).to_contain_text("second number")
    wait_for_report(page, first)
    page.keyboard.press("5")
    expect(page.locator(".desk-description")).to_contain_text("first number")
    wait_for_report(page, first)
    expect(page.get_by_text("Also flagged: secondary_gleason")).to_have_count(0)
    page.keyboard.press("u")
    expect(page.locator(".desk-description")).to_contain_text("second number")
    wait_for_report(page, first)
    page.keyboard.press("2")
    expect(page.locator(".desk-description")).to_contain_text("first number")
    assert events(folder)[len(review.skipped) :] == [
        ["secondary_gleason", "verdict", "boundary"],
        ["secondary_gleason", "undo", ""],
        ["secondary_gleason", "verdict", "inconsistent"],
    ]

    choose(page, "Flagged by", "Outliers only")
    outliers = task_order(review.study, review.task).query("status != 'inside'")
    left = len(set(outliers.index) - review.skipped.keys())
    expect(page.locator(".desk-place")).to_have_text(f"1 of {left}")
    expect(page.locator(".desk-reason")).to_contain_text("(an outlier)")
    assert outliers["rank"].isna().any()


def test_from_a_suggestion_to_the_end_of_the_queue_and_an_audit(page, serve, study):
    review = Review(study, "colour", "Tester")
    first, *rest = review.unseen
    for report_id in rest:
        review.judge(report_id, "clear")
    page.goto(serve("sufo_core", "app", study.folder, "--no-browser").url + "/review")
    give_name(page)
    wait_for_report(page, first)
    expect(page.locator("button:has(.hint)")).to_contain_text("Wrongly labeled")
    evidence = page.locator(".sufo-report .telling")
    expect(evidence.filter(has_text=COLOURS[review.suggestion(first)]).first).to_be_in_viewport()
    expect(page.locator(".desk-outlook")).to_contain_text("about 1 wrong label")
    page.keyboard.press("0")
    expect(page.locator(".desk-outlook")).to_contain_text("Further reading is unlikely to pay")
    page.get_by_role("button", name="Read on past the queue").click()
    wait_for_report(page, task_order(study, "colour").index[len(review.queue)])

    visit(page, "Team")
    page.get_by_label("Reports to draw").fill("2")
    page.get_by_role("button", name="Draw at random").click()
    expect(page.get_by_text("2 of the audit's 2 reports still wait")).to_be_visible()
    visit(page, "Review")
    for report_id in task_audit(study, "colour").sample:
        wait_for_report(page, report_id)
        expect(page.locator(".desk-reason")).to_contain_text("Drawn at random")
        page.keyboard.press("0")
    expect(page.locator(".desk-ending")).to_be_visible()
    visit(page, "Overview")
    expect(page.get_by_text("Review has found 0, and about 0 are left")).to_be_visible()
    assert sufo_core.show(study.folder, "events")["listed_as"].tolist()[-2:] == ["audit"] * 2


@pytest.mark.slow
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
