import shutil
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import expect

import sufo_core
from sufo_core.review.session import Review
from sufo_core.study.reader import Study
from tests.browser import driver
from tests.browser.driver import settle, visit
from tests.support import DEEP


@pytest.fixture
def study(compared, tmp_path):
    return Study(shutil.copytree(compared, tmp_path / "study"))


def download(page, button):
    with page.expect_download() as started:
        button.click()
    return started.value.path()


def words_of_svg(path):
    drawing = ElementTree.parse(path).getroot()
    assert drawing.tag.endswith("svg")
    return list(drawing.itertext())


def test_every_chart_downloads_as_svg_and_csv(page, server):
    page.goto(server.url)
    pages = {
        "Models": 5,
        "Probing": 1,
        "RSA": 2,
        "Feature dynamics": 1,
        "Sparsity": 3,
        "Outliers": 1,
    }
    for title, count in pages.items():
        visit(page, title)
        charts = page.locator('[class*="st-key-chart-"]:has(.js-plotly-plot .modebar)')
        expect(charts).to_have_count(count)
        for chart in charts.all():
            assert words_of_svg(download(page, chart.get_by_role("button", name="SVG", exact=True)))
            assert len(pd.read_csv(download(page, chart.get_by_role("button", name="CSV"))))


def test_two_models_are_compared_down_to_a_report(page, server, study):
    page.goto(f"{server.url}/models")
    expect(page.get_by_text("16 reports cannot rank models")).to_be_visible()
    expect(page.get_by_role("cell", name=DEEP, exact=True)).to_be_visible()
    driver.choose(page, "Another", "majority label")
    differing = sufo_core.show(study.folder, "disagreements").query(
        "task == 'colour' and model == 'tiny' and other == 'majority label'"
    )
    expect(page.get_by_text(f"They differ on {len(differing)} of 17")).to_be_visible()
    expect(page.locator(".sufo-id")).to_have_text(differing["report_id"].iloc[0])


def test_a_report_is_traced_through_two_models_side_by_side(page, server, study):
    page.goto(f"{server.url}/outliers")
    report_id = page.locator(".sufo-id").text_content()
    page.get_by_role("button", name="Trace in the grid").click()
    settle(page)
    driver.choose(page, "Beside", f"model {DEEP}")
    rings = page.locator(".js-plotly-plot .scatterlayer .trace:last-child .point")
    expect(rings).to_have_count((3 + 6) * 4)
    assert f"trace={study.reports.at[report_id, 'key']}" in page.url
    driver.choose(page, "Beside", "validation and test")
    expect(page.get_by_role("heading", name="tiny, validation and test")).to_be_visible()


def test_a_tighter_fence_flags_more_and_leaves_the_queue_alone(page, server, study):
    def counts(line, fence):
        table = sufo_core.show(study.folder, "hard_outliers", fence=fence).query("task == 'size'")
        cells = page.locator(f"tr:has(td:text-is('{line}')) td")
        expect(cells).to_have_text([line, *map(str, table[line.lower()])])
        return table[line.lower()].sum()

    queue = Review(study, "size", "tester").unseen
    page.goto(f"{server.url}/outliers?task=size")
    page.get_by_text("Across models").click()
    usual = counts("Flagged", 3)
    page.get_by_role("slider").press("Home")
    expect(page.get_by_text("You are only exploring")).to_be_visible()
    assert counts("Flagged", 0.25) > usual
    Review(study, "size", "other").judge(page.locator(".sufo-id").text_content(), "boundary")
    page.reload()
    assert counts("Reviewed", 0.25) > 0
    driver.choose(page, "Rectangles", "k-means")
    visit(page, "Review")
    driver.give_name(page)
    expect(page.get_by_text(f"0 of {len(queue)}")).to_be_visible()


def test_the_report_draws_and_downloads_with_no_server(page, study, tmp_path):
    page.set_content(sufo_core.report(study.folder, tmp_path / "r.html").read_text("utf-8"))
    expect(page.locator(".js-plotly-plot")).to_have_count(
        page.locator("[data-figure]").count(), timeout=90_000
    )
    scores = page.locator("section[data-name=Scores]")
    assert DEEP in words_of_svg(download(page, scores.get_by_role("button", name="SVG")))
    table = pd.read_csv(download(page, scores.get_by_role("button", name="CSV")))
    assert table.shape == sufo_core.show(study.folder, "summary").shape
