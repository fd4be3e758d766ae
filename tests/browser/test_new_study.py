"""From a spreadsheet to a reviewed and corrected study, without leaving the browser."""

import re
import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect

import sufo_core
from sufo_core import SufoError
from sufo_core.config.study_file import read_study_file
from sufo_core.jobs import Ending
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
    page.get_by_role("combobox", name=title).first.scroll_into_view_if_needed()
    page.wait_for_timeout(150)  # Scrolling closes the list.
    page.get_by_role("combobox", name=title).first.fill(option)
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


@pytest.mark.slow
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
    models = page.get_by_role("combobox", name=re.compile(r"Models$"))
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
    page.get_by_role("link", name="Open registry-export-1").click()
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
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    expect(page.get_by_text("Finished", exact=True)).to_be_visible(timeout=RUN_MS)
    page.get_by_role("link", name="Open registry-export-1").click()
    expect(page.get_by_text("flatter the models")).to_be_visible()


def test_the_form_sets_what_a_study_file_can_and_names_its_controls(
    new_page, serve, study, studies, tmp_path
):
    table = pd.DataFrame(make_rows(90)).drop(columns="size").assign(site="north")
    table["PAT_ID"] = [f"Z{n // 3}" for n in range(90)]
    table.loc[:5, "colour"] = ["04-Mar"] * 3 + ["other"] * 3
    path = studies.folder / "export.csv"
    path.write_text("Run on:,2024-03-01,Run by:,job\n" + table.to_csv(index=False), "utf-8")
    server = serve("sufo_core", "app", study.folder, "--no-browser", "--studies", studies.folder)
    page = new_page()
    page.goto(f"{server.url}/studies")
    type_choice(page, "Or pick one", "export.csv")
    expect(page.get_by_text("Guessed 'PAT_ID', since it is named like a patient")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("say under “Merge a spelling”")
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
    page.get_by_label("Header row").fill("2")
    page.keyboard.press("Enter")
    settle(page)
    type_choice(page, "Merge a spelling", "04-Mar")
    type_choice(page, "Into the label", "red")
    expect(page.get_by_text("'red' stands for")).to_be_visible()
    page.get_by_label("Description for the reviewer").fill("The *shade*")
    page.keyboard.press("Enter")
    for title, option in (("Labels to leave out", "other"), ("Columns to keep", "site")):
        type_choice(page, title, option)
        page.keyboard.press("Escape")
    page.get_by_role("combobox", name="Focus terms").fill("shade")
    page.get_by_role("option", name="Add: shade").click()
    page.keyboard.press("Escape")
    settle(page)
    page.get_by_text("Blind review").click()
    settle(page)
    expect(page.get_by_text("1 row above the header")).to_be_visible()
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("heading", name="Checks")).to_have_count(0)

    settings = read_study_file(studies.projects()["export-1"].folder / "study.toml")
    data, task = settings.data, settings.tasks["colour"]
    assert (data.header_row, data.group, data.keep) == (2, "PAT_ID", ["site"])
    assert (task.description, task.focus, task.exclude) == ("The *shade*", ["shade"], ["other"])
    assert task.merge == {"04-Mar": "red"}
    assert settings.review.blind


@pytest.mark.slow
def test_a_study_is_renamed_archived_and_deleted(new_page, serve, study, studies, trained):
    shutil.copytree(trained, studies.folder / "mine", ignore=shutil.ignore_patterns("cache"))
    project = studies.projects()["mine"]
    project.job.end(Ending(problem="The disk is full.", advice="Make room."))
    server = serve("sufo_core", "app", study.folder, "--no-browser", "--studies", studies.folder)
    page = new_page()
    page.goto(f"{server.url}/studies")
    expect(page.get_by_role("alert")).to_have_text("The disk is full. Make room.")

    def manage(tab):
        settle(page)
        page.get_by_role("button", name="Manage").click()
        page.get_by_role("tab", name=tab).click()
        settle(page)

    manage("Rename")
    page.get_by_label("New title").fill("<b>Second</b> look")
    page.keyboard.press("Enter")
    settle(page)
    page.get_by_role("button", name="Save the title").click()
    expect(page.get_by_text("<b>Second</b> look", exact=True)).to_be_visible()
    manage("Archive or delete")
    page.get_by_role("button", name="Archive", exact=True).click()
    page.get_by_text("Archived studies").click()
    manage("Archive or delete")
    expect(page.get_by_role("button", name="Delete for good")).to_be_disabled()
    page.get_by_text("I want to lose this study and its 0 verdict(s)").click()
    settle(page)
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_role("heading", name="New study")).to_be_visible()
    assert not project.folder.exists()


def test_nothing_outside_the_studies_folder_can_be_named(studies, tiny_model, trained):
    (studies.folder / "link").symlink_to(trained)
    (studies.folder / "link.csv").symlink_to(trained / "reports.csv")
    assert (studies.projects(), studies.tables()) == ({}, [])
    for typed in (str(tiny_model), "../model", "~/model", "C:\\model"):
        with pytest.raises(SufoError, match="no hub name"):
            studies.model_source(typed)
    assert studies.keep_upload("key", "../../a.py", b"x") == studies.folder / ".uploads" / "key.csv"
