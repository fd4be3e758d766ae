"""Looking after a study of the studies folder loses nothing by accident."""

import os

import pytest

from sufo_core import SufoError, background
from sufo_core.projects import STOPPED, Project
from sufo_core.review.session import Review
from sufo_core.study.reader import Study
from tests.support import edit, make_rows, rerun, write_rows


@pytest.fixture
def reviewed(project, monkeypatch):
    """With one verdict. Its runs are not started."""
    monkeypatch.setattr(Project, "start", lambda self: None)
    Review(Study(project / "study"), "colour", "tester").judge(
        "0007", "wrong_label", corrected_label=""
    )
    return Project(project)


def test_added_reports_leave_the_id_the_splits_and_the_verdicts(reviewed, tmp_path):
    before = Study(reviewed.results)
    splits = before.input_table("splits", "colour")
    rows = [row | {"Ward": "x"} for row in make_rows(160)[140:]]
    write_rows(path := tmp_path / "more.csv", [rows[-1] | {"id": "0001"}])
    with pytest.raises(SufoError, match="other reports with these ids: 0001"):
        reviewed.add_reports(path)
    write_rows(path, rows)
    assert reviewed.add_reports(path) == 10
    with pytest.raises(SufoError, match="every report of more"):
        reviewed.add_reports(path)
    after = rerun(reviewed.folder)
    assert (after.manifest.id, len(after.reports), reviewed.verdicts()) == (
        before.manifest.id,
        160,
        1,
    )
    assert len(splits.merge(after.input_table("splits", "colour"))) == 150


def test_only_a_model_with_no_results_can_be_removed(reviewed):
    reviewed.change_models(["some/tiny", "some/mistyped"])
    assert list(reviewed.settings().models) == ["tiny", "some/tiny", "mistyped"]
    reviewed.change_models([], ["tiny", "mistyped"])
    assert list(reviewed.settings().models) == ["tiny", "some/tiny"]
    with pytest.raises(SufoError, match="already"):
        reviewed.change_models(["some/tiny"])


def test_renaming_changes_the_title_alone(reviewed):
    before = Study(reviewed.results).manifest
    reviewed.rename(" Second look ")
    after = Study(reviewed.results).manifest
    assert after.settings.title == reviewed.title == "Second look"
    assert (after.id, after.runs, reviewed.verdicts()) == (before.id, before.runs, 1)


def test_no_verdict_is_deleted_that_the_warning_did_not_count(reviewed):
    with pytest.raises(SufoError, match="now has 1 verdicts"):
        reviewed.delete(0)
    assert reviewed.verdicts() == 1
    reviewed.delete(1)
    assert not reviewed.folder.exists()


def test_a_run_says_its_stage_and_why_it_stopped(reviewed, monkeypatch):
    (ending := reviewed.folder / ".ending.json").touch()
    assert reviewed.progress().doing.startswith("Reading the table")
    os.utime(ending, (0, 0))
    assert reviewed.progress().doing == "Analysing the results"
    assert reviewed.state == STOPPED
    assert "runs out of memory" in reviewed.why_stopped()

    edit(reviewed.folder / "study.toml", 'text = "text"', 'text = "txet"')
    monkeypatch.chdir(reviewed.folder)
    background.main(force=False)
    assert "no column named 'txet'" in reviewed.why_stopped()
    assert "press Resume" in reviewed.why_stopped()
