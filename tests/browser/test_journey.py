import csv
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.spatial.distance import cdist

import sufo_core
from tests.browser import driver
from tests.browser.driver import ROOT, click_at, position, visit
from tests.support import edit

RESEARCH_PAGES = ("Models", "Probing", "RSA", "Feature dynamics", "Sparsity", "Outliers")
MISPLACED_RINGS = 4  # The trace after those of the three labels and the outliers.


def test_from_the_grid_to_a_verdict_that_outlives_the_server(page, server, study, tmp_path):
    run = study.runs("colour")[0]
    page.goto(server.url)
    expect(page.get_by_text("2 of 2")).to_be_visible()
    expect(page.get_by_text("Synthetic data")).to_have_count(0)

    visit(page, "Feature dynamics")
    x, y = position(page, 0, 1 * 5 + 1)
    click_at(page, x + 60, y + 25)
    expect(page.get_by_text("Click a point to read its report")).to_be_visible()
    assert "layer=2&epoch=1" in page.url
    reports, grid = run.grid("validation+test")
    greens = np.flatnonzero(reports["label"] == "green")
    points = grid[1, 1] / np.ptp(grid[1, 1], axis=0)
    # Of points that overlap, any may be the one that is picked.
    loneliest = int(np.sort(cdist(points[greens], points))[:, 1].argmax())
    click_at(page, *position(page, 1, loneliest))
    expect(page.get_by_text("1 selected")).to_be_visible()
    clicked = page.locator(".sufo-id").text_content()
    assert clicked == reports["report_id"].iloc[greens[loneliest]]
    assert page.locator(".sufo-report").text_content() == study.reports.at[clicked, "text"]
    page.get_by_role("button", name="Back to the grid").click()
    expect(page.get_by_text("Click a cell to open it")).to_be_visible()

    visit(page, "Outliers")
    click_at(page, *position(page, MISPLACED_RINGS, 0))
    expect(page.get_by_text("1 selected")).to_be_visible()
    outlier = page.locator(".sufo-id").text_content()
    assert run.placed.set_index("report_id").at[outlier, "status"] != "inside"
    page.get_by_role("button", name="Review this report").click()
    driver.give_name(page)
    driver.wait_for_report(page, outlier)
    assert study.reports.at[outlier, "key"] in page.url
    assert f"={outlier}" not in page.url
    page.keyboard.press("5")
    expect(page.locator(".desk-status")).to_have_text(f"Saved. {outlier}: Boundary")

    server.kill()
    server.start()
    page.goto(server.url)
    page.get_by_role("button", name="Continue reviewing").click()
    expect(page.locator(".desk-undoes")).to_have_text(f"Undo would take back {outlier}: Boundary")
    visit(page, "Export")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    sufo_core.export(study.folder, tmp_path / "table.csv")
    assert download.value.path().read_bytes() == (tmp_path / "table.csv").read_bytes()
    with (tmp_path / "table.csv").open() as file:
        (row,) = (row for row in csv.DictReader(file) if row["review"] == "reviewed")
    assert (row["report_id"], row["category"], row["reviewer"]) == (outlier, "boundary", "Tester")
    assert not {"text", "note"} & row.keys()

    page.get_by_text("Include report text").click()
    driver.settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert download.value.path().read_text().partition("\n")[0].endswith(",text")


@pytest.mark.slow
def test_a_box_lists_the_reports_in_it(page, server, study):
    page.goto(f"{server.url}/outliers?task=size&split=test")
    page.get_by_text("Drag a box").click()
    position(page, 0, 0)
    area = page.locator(".nsewdrag").first.bounding_box()
    page.mouse.move(area["x"] + 2, area["y"] + 2)
    page.mouse.down()
    page.mouse.move(area["x"] + area["width"] - 2, area["y"] + area["height"] - 2, steps=8)
    page.mouse.up()
    tested = (study.runs("size")[0].placed["split"] == "test").sum()
    expect(page.get_by_text(f"{tested} selected")).to_be_visible()
    expect(page.get_by_test_id("stDataFrame")).to_have_count(1)


@pytest.mark.slow
def test_streamlit_run_opens_a_copy_of_the_example_marked_as_synthetic(page, serve, tmp_path):
    home = {"XDG_DATA_HOME": str(tmp_path / "data"), "HOME": str(tmp_path)}
    page.goto(serve("streamlit", "run", ROOT / "app.py", **home).url)
    pages = {"Overview": 1, "Models": 2, "Probing": 1, "RSA": 2, "Feature dynamics": 1}
    for title, charts in (pages | {"Sparsity": 2, "Outliers": 1}).items():
        visit(page, title)
        expect(page.locator(".js-plotly-plot")).to_have_count(charts)
        expect(page.get_by_text("Synthetic data")).to_be_visible()
    driver.choose(page, "Task", "margin_status")
    visit(page, "Review")
    driver.give_name(page)
    expect(page.locator(".desk-description")).to_contain_text("inked surface")
    # With its batch, this study has one filter more than others.
    page.set_viewport_size({"width": 1280, "height": 600})
    for control in page.locator(".desk button:visible").all():
        expect(control).to_be_in_viewport(ratio=0.99)
    page.set_viewport_size({"width": 683, "height": 384})  # as at a zoom of 200%
    driver.settle(page)
    assert page.locator(".sufo-report").bounding_box()["height"] > 250
    page.keyboard.press("0")
    expect(page.locator(".desk-status")).to_contain_text("Saved")
    assert len(list(tmp_path.rglob("verdicts.duckdb"))) == 1
    assert not (ROOT / "data" / "example" / "verdicts.duckdb").exists()


@pytest.mark.slow
def test_every_page_opens_before_the_first_run_and_follows_the_study(page, server, project):
    shutil.rmtree(project / "study" / "runs")
    shutil.rmtree(project / "study" / "comparisons")
    page.goto(server.url)
    expect(page.get_by_text("0 of 2")).to_be_visible()
    for title in RESEARCH_PAGES:
        visit(page, title)
        expect(page.get_by_text("No run has results yet")).to_be_visible()
    visit(page, "Team")
    expect(page.get_by_text("Nobody has reviewed")).to_be_visible()
    visit(page, "Export")
    expect(page.get_by_text("0 rows")).to_be_visible()
    visit(page, "Review")
    driver.give_name(page)
    expect(page.get_by_text("No report is queued")).to_be_visible()

    edit(project / "study.toml", "3e-3", '1e-12\nhead = "random"')
    sufo_core.run(project / "study.toml", project / "study", progress=False)
    for title in RESEARCH_PAGES:
        visit(page, title)
    expect(page.get_by_text("predicts one label only")).to_be_visible()
    expect(page.get_by_text("has not learned the label")).to_be_visible()
