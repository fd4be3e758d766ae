import csv
import subprocess
import sys

import duckdb
import pytest

import sufo_core
from sufo_core import SufoError
from sufo_core.review.categories import NO_VALUE
from sufo_core.review.session import Review
from sufo_core.review.store import Event, StoreError, VerdictStore
from sufo_core.study.reader import Study
from tests.support import SECRET, make_rows, write_rows

WRITER = """
import sys
from pathlib import Path
from sufo_core.review.store import Event, VerdictStore
for index in range(int(sys.argv[3])):
    event = Event("skip", sys.argv[2], "task", str(index), "hash", "label")
    VerdictStore(Path(sys.argv[1])).append(event)
    print(event.event_id, flush=True)
"""


def start_writer(folder, name, count):
    command = [sys.executable, "-c", WRITER, folder, name, str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_writers_in_several_processes_lose_nothing(tmp_path):
    writers = [start_writer(tmp_path, name, 15) for name in "abc"]
    saved = [line for writer in writers for line in writer.communicate()[0].split()]
    assert len(saved) == 45
    assert sorted(event.event_id for event in VerdictStore(tmp_path).events()) == sorted(saved)


def test_a_killed_writer_loses_nothing_that_it_acknowledged(tmp_path):
    for saves in range(1, 5):
        writer = start_writer(tmp_path, "a", 1000)
        saved = [writer.stdout.readline().strip() for _ in range(saves)]
        writer.kill()
        saved += writer.communicate()[0].split()
        assert set(saved) <= {event.event_id for event in VerdictStore(tmp_path).events()}


def test_an_event_comes_back_exactly_and_a_retry_stores_it_once(tmp_path):
    event = Event("verdict", "O'Tester", "t", "007", "h", "None", note="'); DROP TABLE events; --é")
    store = VerdictStore(tmp_path)
    store.append(event)
    store.append(event)
    assert store.events() == [event]


def test_a_newer_store_is_refused_untouched(tmp_path):
    store, event = VerdictStore(tmp_path), Event("skip", "a", "t", "1", "h", "x")
    store.append(event)
    with duckdb.connect(store.path) as connection:
        connection.execute("UPDATE format SET version = 2")
    stored = store.path.read_bytes()
    with pytest.raises(StoreError, match="newer SUFO"):
        store.append(event)
    assert store.path.read_bytes() == stored


def test_a_review_resumes_undoes_and_is_each_reviewers_own(study):
    review = Review(study, "colour", "Tester")
    first, second, third, *rest = review.unseen
    review.judge(first, "clear")
    review.skip(second, note="ask")
    review.judge(third, "boundary")
    review.judge(third, "inconsistent")

    resumed = Review(study, "colour", " tester ")
    assert (resumed.unseen, resumed.skipped, resumed.reviewed) == (rest, [second], 2)
    assert resumed.notes[second] == "ask"
    resumed.undo(resumed.last.event_id)
    assert resumed.verdicts[third].category == "boundary"
    resumed.undo(resumed.last.event_id)
    resumed.undo(resumed.last.event_id)
    assert resumed.unseen == [second, third, *rest]
    assert len(VerdictStore(study.folder).events()) == 7
    assert Review(study, "colour", "Other").unseen[0] == first
    assert Review(study, "size", "Tester").last is None


@pytest.mark.parametrize(
    ("report_id", "category", "corrected"),
    [
        ("absent", "clear", None),
        ("0007", "unheard of", None),
        ("0007", "wrong_label", None),
        ("0007", "wrong_label", "purple"),
        ("0007", "clear", "red"),
    ],
)
def test_an_impossible_verdict_is_refused(study, report_id, category, corrected):
    with pytest.raises(SufoError):
        Review(study, "colour", "tester").judge(report_id, category, corrected_label=corrected)
    assert VerdictStore(study.folder).events() == []


def test_a_changed_report_makes_its_verdict_stale_unless_the_reviewer_corrected_it(study, project):
    review = Review(study, "colour", "tester")
    corrected, relabelled, rewritten, removed = review.unseen[:4]
    right = review.suggestion(corrected)
    review.judge(corrected, "wrong_label", corrected_label=right)
    for report_id in (relabelled, rewritten, removed):
        review.judge(report_id, "clear")

    rows = {row["id"]: row for row in make_rows()}
    rows[corrected]["colour"] = right
    rows[relabelled]["colour"] = review.suggestion(relabelled)
    rows[rewritten]["text"] += " Addendum."
    del rows[removed]
    write_rows(project / "reports.csv", list(rows.values()))
    sufo_core.run(project / "study.toml", study.folder, progress=False)

    table = sufo_core.export(study.folder).query("category != ''").set_index("report_id")
    stale = dict.fromkeys([relabelled, rewritten, removed], "stale")
    assert table["review"].to_dict() == {corrected: "reviewed"} | stale
    assert rewritten in Review(Study(study.folder), "colour", "tester").unseen


def test_the_export_holds_the_queue_and_every_verdict(study, tmp_path):
    review = Review(study, "colour", "=tester")
    first, second, third = review.unseen[:3]
    unflagged = next(one for one in study.labels("colour") if one not in review.queue.index)
    review.judge(first, "wrong_label", corrected_label=NO_VALUE, note=f"@{SECRET} é")
    review.skip(second, note="later")
    review.judge(unflagged, "clear")
    Review(study, "colour", "other").judge(first, "cannot_judge")

    def exported(**options):
        sufo_core.export(study.folder, tmp_path / "out.csv", **options)
        with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
            return [row for row in csv.DictReader(file) if row["task"] == "colour"]

    rows = exported()
    columns = ["rank", "report_id", "review", "hard_outlier", "corrected_label", "reviewer"]
    assert [[row[column] for column in columns] for row in (*rows[:4], rows[-1])] == [
        ["1", first, "reviewed", "yes", "(no value)", "'=tester"],
        ["1", first, "reviewed", "", "", "other"],
        ["2", second, "skipped", "", "", ""],
        ["3", third, "unseen", "", "", ""],
        ["", unflagged, "reviewed", "no", "", "'=tester"],
    ]
    assert len(rows) == len(review.queue) + 2
    assert SECRET not in (tmp_path / "out.csv").read_text()
    assert [row["note"] for row in exported(notes=True)[:3]] == [f"'@{SECRET} é", "", "later"]
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert exported(text=True)[0]["text"] == study.reports.at[first, "text"]


def test_an_export_does_not_overwrite_the_users_table(project):
    with pytest.raises(SufoError, match="not an earlier export"):
        sufo_core.export(project / "study", project / "reports.csv")


def test_hard_outliers_are_counted_among_a_models_training_outliers(study):
    run = study.runs("colour")[0]
    moved = run.table("predictions")
    moved.loc[moved.query("split == 'train'").index[:2], "pc1"] = 1000
    moved.to_parquet(run.folder / "predictions.parquet")
    placed = run.placed
    flagged = placed.query("split == 'train' and status == 'outlier'")["report_id"].tolist()
    inside = placed.query("status == 'inside'")["report_id"].iloc[0]
    for report_id in (*flagged[:2], inside):
        Review(study, "colour", "one").judge(report_id, "boundary")
    Review(study, "colour", "two").judge(flagged[1], "clear")
    counts = sufo_core.show(study.folder, "hard_outliers").iloc[0]
    columns = ["flagged", "reviewed", "boundary", "disputed", "clear"]
    assert counts[columns].tolist() == [len(flagged), 2, 1, 1, 0]
