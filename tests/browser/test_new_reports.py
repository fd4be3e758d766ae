"""From an upload, through five decisions, to the export."""

import pandas as pd
from playwright.sync_api import expect

from tests.browser import driver
from tests.support import new_rows, write_rows


def test_an_upload_is_labelled_reviewed_and_exported(page, server, study, tmp_path):
    write_rows(tmp_path / "May.csv", [{"id": row["id"], "text": row["text"]} for row in new_rows()])
    page.goto(f"{server.url}/new_reports")
    page.locator("input[type=file]").set_input_files(tmp_path / "May.csv")
    page.get_by_role("button", name="Label these reports").click()
    page.get_by_role("button", name="Review this batch").click(timeout=180_000)
    driver.give_name(page)
    expect(page.locator(".desk-noun")).to_have_text("Proposed label")
    expect(page.locator(".sufo-report .read").first).to_be_attached()

    expected = {}
    for turn in range(5):
        page.wait_for_timeout(driver.SETTLE_MS)
        report_id = page.locator(".desk-id").inner_text()
        expected[report_id] = page.locator(".desk-label").inner_text() if turn else "teal"
        page.keyboard.type("0" if turn else "1/teal\n")
        expect(page.locator(".desk-status")).to_contain_text(f"Saved. {report_id}")

    driver.visit(page, "New reports")
    expect(page.get_by_role("cell", name="5 of 42")).to_be_visible()
    expect(page.locator(".js-plotly-plot")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    table = pd.read_csv(download.value.path(), dtype=str)
    assert len(table) == 2 * len(new_rows())
    assert dict(table.query("given_by == 'person'")[["report_id", "label"]].to_numpy()) == expected
    assert not list(study.folder.glob("batches/.job/upload*"))
