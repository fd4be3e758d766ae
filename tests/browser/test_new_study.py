"""From a spreadsheet to a reviewed and corrected study, without leaving the browser."""

import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect

import sufo_core
from sufo_core import SufoError
from sufo_core.config.study_file import read_study_file
from sufo_core.projects import RUNNING, Studies
from tests.browser.driver import give_name, settle, visit
from tests.support import make_rows

RUN_MS = 180_000


@pytest.fixture
def studies(tmp_path, tiny_model):
    shutil.copytree(tiny_model, tmp_path / "studies" / "tiny")
    yield Studies(tmp_path / "studies")
    for project in Studies(tmp_path / "studies").projects().values():
        project.cancel()


def type_choice(page, title, option):
    """Unlike a click, typing opens the list even while the page is still moving."""
    settle(page)
    page.get_by_role("combobox", name=title).fill(option)
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def test_a_study_is_started_cancelled_resumed_reviewed_and_rerun(
    new_page, serve, study, studies, tmp_path
):
    table = pd.DataFrame(make_rows()).drop(columns="size").assign(site="north")
    table.to_excel(tmp_path / "Registry export.xlsx", index=False, startrow=2)
    server = serve("sufo_core", "app", study.folder, "--no-browser", "--studies", studies.folder)
    page = new_page()
    page.goto(f"{server.url}/studies")
    page.locator("input[type=file]").set_input_files(tmp_path / "Registry export.xlsx")
    expect(page.get_by_role("heading", name="Checks")).to_be_visible()
    models = page.get_by_role("combobox", name="Models")
    models.press("Backspace")
    settle(page)
    models.fill("tiny")
    page.get_by_role("option", name="Add: tiny").click()
    page.keyboard.press("Escape")
    settle(page)
    type_choice(page, "Patient", "site")
    expect(page.get_by_role("alert")).to_contain_text("no report is left")
    type_choice(page, "Patient", "None")
    expect(page.get_by_text("5 folds, 3 seed(s)")).to_be_visible()
    page.get_by_role("button", name="Start").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()

    (project,) = studies.projects().values()
    study_file = project.folder / "study.toml"
    assert list(read_study_file(study_file).tasks) == ["colour"]
    assert not list((studies.folder / ".uploads").iterdir())
    # It is an ordinary study file, so the rest of the test can be made short.
    stated = study_file.read_text("utf-8")
    study_file.write_text(
        stated[: stated.index("[training]")] + "[training]\nepochs = 2\n", "utf-8"
    )
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    page.context.close()
    assert project.state == RUNNING

    page = new_page()
    page.goto(f"{server.url}/studies")
    expect(page.get_by_text("Finished", exact=True)).to_be_visible(timeout=RUN_MS)
    page.locator(".st-key-open-registry-export-1 button").click()
    expect(page.get_by_role("heading", name="Registry export")).to_be_visible()
    visit(page, "Review")
    give_name(page)
    page.reload()
    page.locator(".desk[data-step]").wait_for()
    settle(page)
    page.keyboard.press("1")
    page.locator(".desk-corrections button").first.click()
    expect(page.locator(".desk-status")).to_contain_text("Saved")
    assert [len(sufo_core.show(one, "events")) for one in (project.results, study.folder)] == [1, 0]

    visit(page, "Export")
    page.get_by_text("Corrected table").click()
    page.get_by_role("button", name="Rerun on the corrected labels").click()
    expect(page.get_by_text("Finished", exact=True)).to_have_count(2, timeout=RUN_MS)
    page.locator(".st-key-open-registry-export-1-corrected-1 button").click()
    expect(page.get_by_text("flatter the models")).to_be_visible()


def test_nothing_outside_the_studies_folder_can_be_named(studies, tiny_model, trained):
    (studies.folder / "link").symlink_to(trained)
    (studies.folder / "link.csv").symlink_to(trained / "reports.csv")
    assert (studies.projects(), studies.tables()) == ({}, [])
    for typed in (str(tiny_model), "../model", "~/model", "C:\\model"):
        with pytest.raises(SufoError, match="no hub name"):
            studies.model_source(typed)
    assert studies.keep_upload("key", "../../a.py", b"x") == studies.folder / ".uploads" / "key.csv"
