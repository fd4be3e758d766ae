import shutil
from xml.etree import ElementTree

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

import sufo_core
from pages.shared.navigation import TITLES
from sufo_core.review.session import Review
from sufo_core.study.reader import Study
from tests.browser import driver
from tests.browser.driver import settle, visit
from tests.support import DEEP
from tests.test_answers import write_answers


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


def test_every_chart_downloads_with_its_title_and_its_data(page, server):
    page.goto(server.url)
    pages = {
        "Models": 2,
        **{"Mistakes": 1, "Learning": 1, "Abstention": 2, "Imbalance": 1},
        "Probing": 1,
        "RSA": 2,
        "Feature dynamics": 1,
        "Sparsity": 3,
        "Outliers": 1,
    }
    for title, count in pages.items():
        (visit if title in TITLES.values() else driver.switch)(page, title)
        charts = page.locator('[class*="st-key-chart-"]:has(.js-plotly-plot .modebar)')
        expect(charts).to_have_count(count)
        for chart in charts.all():
            words = words_of_svg(download(page, chart.get_by_role("button", name="SVG")))
            assert words[0] == chart.get_by_role("heading").text_content()
            assert len(pd.read_csv(download(page, chart.get_by_role("button", name="CSV"))))
    image = Image.open(download(page, chart.get_by_role("button", name="PNG")))
    assert (image.width, round(image.info["dpi"][0])) == (3125, 300)
    assert len(image.getcolors(10**6)) > 50


def test_back_returns_to_the_same_point_and_cell_and_a_link_is_the_view(page, new_page, server):
    page.goto(f"{server.url}/dynamics?task=size&seed=1")
    driver.click_at(page, *driver.position(page, 0, 6))
    cell = page.get_by_role("heading", name="Layer 2, epoch").text_content()
    driver.click_at(page, *driver.position(page, 0, 3))
    report_id, link = page.locator(".sufo-id").text_content(), page.url
    assert f"={report_id}" not in link

    def shows_the_point(tab):
        expect(tab.get_by_role("heading", name=cell)).to_be_visible()
        expect(tab.locator(".sufo-id")).to_have_text(report_id)
        expect(tab.locator(".legend").get_by_text("selected")).to_be_visible()
        assert "seed=1" in tab.url

    page.get_by_role("button", name="Review this report").click()
    expect(page.get_by_label("Your name")).to_be_visible()
    settle(page)
    page.go_back()
    shows_the_point(page)
    page.go_back()
    expect(page.get_by_text("Click a point to read its report")).to_be_visible()
    page.go_back()
    expect(page.get_by_text("Click a cell to open it")).to_be_visible()

    other = new_page()
    other.goto(link)
    shows_the_point(other)
    visit(other, "Probing")
    expect(other.get_by_role("heading", name="Probing the last layer")).to_be_visible()
    visit(other, "Feature dynamics")
    shows_the_point(other)


def test_a_column_of_answers_leads_to_its_disagreements_and_a_verdict(page, serve, tmp_path):
    folder = sufo_core.run(write_answers(tmp_path), tmp_path / "study", progress=False)
    page.goto(serve("sufo_core", "app", folder, "--no-browser").url)
    expect(page.get_by_text("compares 2 models at reading size")).to_be_visible()
    visit(page, "Clinical scores")
    expect(page.get_by_text("Worse beyond noise: south")).to_be_visible()
    visit(page, "Models")
    driver.switch(page, "Mistakes")
    expect(page.get_by_text("They differ on 21 of 120")).to_be_visible()
    report_id = page.locator(".sufo-id").text_content()
    page.get_by_role("button", name="Review this report").click()
    driver.give_name(page)
    driver.wait_for_report(page, report_id)
    page.keyboard.press("5")
    expect(page.locator(".desk-id")).not_to_have_text(report_id)
    assert sufo_core.show(folder, "verdicts")["report_id"].tolist() == [report_id]


def test_two_models_are_compared_down_to_a_report(page, server, study):
    page.goto(f"{server.url}/models?about=Mistakes")
    expect(page.get_by_text("16 reports cannot rank models")).to_be_visible()
    expect(page.get_by_role("cell", name=DEEP, exact=True)).to_be_visible()
    driver.choose(page, "Another", "majority label")
    differing = sufo_core.show(study.folder, "disagreements").query(
        "task == 'colour' and model == 'tiny' and other == 'majority label'"
    )
    expect(page.get_by_text(f"They differ on {len(differing)} of 17")).to_be_visible()
    expect(page.locator(".sufo-id")).to_have_text(differing["report_id"].iloc[0])


@pytest.mark.slow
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


@pytest.mark.slow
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
    page.goto(f"{server.url}/review?task=size")
    driver.give_name(page)
    expect(page.get_by_text(f"0 of {len(queue)}")).to_be_visible()


@pytest.mark.slow
def test_the_report_draws_and_downloads_with_no_server(page, study, tmp_path):
    page.set_content(sufo_core.report(study.folder, tmp_path / "r.html").read_text("utf-8"))
    expect(page.locator(".js-plotly-plot")).to_have_count(
        page.locator("[data-figure]").count(), timeout=90_000
    )
    scores = page.locator("section[data-name=Scores]")
    assert DEEP in words_of_svg(download(page, scores.get_by_role("button", name="SVG")))
    table = pd.read_csv(download(page, scores.get_by_role("button", name="CSV")))
    assert table.shape == sufo_core.show(study.folder, "summary").shape
