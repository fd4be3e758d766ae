"""A study stays one study, and its verdicts stay counted, through changes to its table."""

import shutil

import pandas as pd
import pytest

import sufo_core
from sufo_core import SufoError
from sufo_core.cli import main
from sufo_core.review.backups import backups
from sufo_core.review.session import Review
from sufo_core.review.store import VerdictStore
from sufo_core.study.manifest import read_manifest
from sufo_core.study.reader import Study
from sufo_core.study.renames import TableState, find_renames
from tests.support import edit, make_rows, rerun, twin_of, write_rows


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in files}


def judged(folder):
    table = sufo_core.export(folder).query("category != ''")
    return table[["task", "report_id", "review", "corrected_label"]].to_numpy().tolist()


def test_an_unrelated_table_cannot_take_a_studys_folder(project, study, capsys):
    rows = [row | {"text": row["text"].replace("sample", "organ")} for row in make_rows()]
    write_rows(project / "reports.csv", rows)
    before = contents(study.folder)
    assert main(["run", str(project / "study.toml"), "--out", str(study.folder)]) == 2
    assert "only 0 of its 150 texts" in capsys.readouterr().err
    assert contents(study.folder) == before


def test_verdicts_follow_renamed_ids_labels_and_tasks(project, study):
    red = next(one for one, label in study.labels("colour").items() if label == "red")
    Review(study, "colour", "a").judge(red, "wrong_label", corrected_label="blue")
    rows = [
        row | {"id": str(int(row["id"])), "colour": f"Dark {row['colour']}"}
        for row in make_rows(170)
    ]
    edit(project / "study.toml", "[tasks.colour]", "[tasks.hue]")
    later = rerun(project, rows)
    assert later.manifest.id == study.manifest.id
    assert judged(study.folder) == [["hue", str(int(red)), "reviewed", "Dark blue"]]

    # A page that was open before the run still speaks of the old names.
    Review(study, "colour", "b").judge(red, "wrong_label", corrected_label="blue")
    assert sufo_core.show(study.folder, "final_verdicts")["decided_by"].tolist() == ["agreement"]
    review = Review(later, "hue", "a")
    review.judge(str(int(red)), "clear")
    review.undo(review.last.event_id)
    rerun(project, make_rows())
    assert judged(study.folder) == [["hue", red, "reviewed", "blue"]]


def test_a_dropped_task_or_many_stale_verdicts_stop_a_run(project, study):
    review, rows = Review(study, "size", "a"), make_rows()
    for row in rows[:10]:
        review.judge(row["id"], "clear")
    swapped = [row | {"size": {"large": "small", "small": "large"}[row["size"]]} for row in rows]
    with pytest.raises(SufoError, match="10 of 10 verdicts would go stale"):
        rerun(project, swapped)
    edit(project / "study.toml", '[tasks.size]\nlabel = "size"\nfocus = ["size"]', "")
    with pytest.raises(SufoError, match="10 of 10 verdicts would lose"):
        rerun(project, rows)


def state(texts, labels):
    return TableState(texts, {"t": "column"}, {"t": labels}, {"t": labels})


@pytest.mark.parametrize(
    ("old", "new", "renamed"),
    [
        ("pos pos neg", "Positive Positive neg", {"pos": "Positive"}),
        ("pos pos pos neg", "yes yes neg neg", {"pos": "yes"}),
        ("pos Positive neg", "Positive Positive neg", {"pos": "Positive"}),
        ("4 5 5", "4 4 4", {}),
        ("II III IIIA", "III III III", {}),
        ("0 1 1", "1 0 0", {}),
        ("a a b", "c d b", {}),
    ],
)
def test_only_a_label_that_keeps_its_meaning_is_renamed(old, new, renamed):
    texts = {str(index): str(index) for index in range(len(old.split()))}
    states = (state(texts, dict(zip(texts, own.split(), strict=True))) for own in (old, new))
    assert find_renames(*states).labels.get("t", {}) == renamed


def test_copies_and_reused_ids_keep_their_own_verdicts():
    old = {"01": "same", "02": "same", "a": "gone", "b": "moved", "c": "kept", "d": "kept"}
    new = {"2": "same", "1": "same", "a": "moved", "c": "kept"}
    found = find_renames(*(state(own, dict.fromkeys(own, "x")) for own in (old, new)))
    assert found.reports == {"01": "1", "02": "2", "b": "a", "a": "a (removed)"}


def test_another_studys_verdicts_are_refused_however_they_come(project, study, capsys):
    other = twin_of(project)
    Review(Study(other / "study"), "colour", "other").judge("0007", "clear")
    (foreign,) = backups(other / "study")
    with pytest.raises(SufoError, match="another study, on the same reports"):
        sufo_core.restore(study.folder, foreign.path)
    Review(study, "colour", "own").judge("0021", "boundary")
    shutil.copy(foreign.path, study.folder / "backups")
    shutil.copy(foreign.path, study.folder / "verdicts.duckdb")
    with pytest.raises(SufoError, match="belongs to another study"):
        Review(study, "colour", "own")
    assert sufo_core.restore(study.folder) == 1
    assert "is a backup of another study" in capsys.readouterr().err
    assert judged(study.folder) == [["colour", "0021", "reviewed", ""]]
    assert sufo_core.restore(study.folder, foreign.path, adopt=True) == 2


@pytest.mark.parametrize("name", ["first", "second"])
def test_a_study_of_format_1_opens_whole_and_goes_on(format_1, name):
    folder = format_1 / name / "study"
    before, study_id = contents(folder), read_manifest(folder).id
    history = pd.read_parquet(format_1 / name / "history.parquet")
    final = pd.read_parquet(format_1 / name / "final.parquet").query("review != 'unseen'")
    verdict_columns = ["task", "report_id", "label", *final.loc[:, "review":]]

    def check(more_events):
        now = sufo_core.export(folder, history=True, notes=True)
        assert len(now) == len(history) + more_events
        pd.testing.assert_frame_equal(now[history.columns][: len(history)], history)
        held = final[verdict_columns].merge(sufo_core.export(folder, notes=True))
        assert len(held) == len(final) > 4

    check(0)
    assert contents(folder) == before
    assert len(sufo_core.show(folder, "before_after")) > 0 or name == "first"
    (old_backup,) = backups(folder)
    elsewhere = shutil.copy(old_backup.path, format_1)
    Review(Study(folder), "size", "Reviewer C").judge("0060", "clear")
    check(1)
    moved = shutil.copytree(folder, format_1 / "moved")
    assert read_manifest(moved).id == study_id
    VerdictStore(moved).path.unlink()
    assert sufo_core.restore(moved, elsewhere) == len(history)
    assert sufo_core.restore(moved) == len(history) + 1


def test_a_backup_of_format_1_is_known_by_its_reports(format_1, study):
    first = format_1 / "first" / "study"
    elsewhere = shutil.move(backups(first)[0].path, format_1)
    (first / "verdicts.duckdb").unlink()
    for other in (format_1 / "pairs" / "study", study.folder):
        with pytest.raises(SufoError, match="another study"):
            sufo_core.restore(other, elsewhere)
    assert sufo_core.restore(first, elsewhere) == 11
