"""The queue of a study, and what is shown with a report."""

import random
import shutil

import pandas as pd
import pytest

import sufo_core
from sufo_core.corpus.datasets import synthetic_prostate
from sufo_core.queue import outlook
from sufo_core.queue.entries import COLUMNS, REASONS, task_order
from sufo_core.queue.evidence import highlights
from sufo_core.queue.gather import cheap_evidence, task_reports  # as it is, not remembered
from sufo_core.review import context
from sufo_core.review.session import Review
from sufo_core.review.store import VerdictStore
from sufo_core.study.reader import Study
from tests.support import COLOURS, FILLER, MISLABELLED, edit, make_rows, write_rows
from tests.test_docs import ROOT


def rerun(project, rows=None):
    if rows:
        write_rows(project / "reports.csv", rows)
        shutil.rmtree(project / "study")
        edit(project / "study.toml", "epochs = 4", "epochs = 1")
    return Study(sufo_core.run(project / "study.toml", project / "study", progress=False))


def test_the_queue_is_the_wrong_labels_with_the_right_one_suggested(study):
    queue = sufo_core.show(study.folder, "queue")
    assert list(queue.columns) == COLUMNS
    assert set(queue["reason"]) <= {reason for reason, _ in REASONS.values()}
    assert set(queue["report_id"][:10]) == MISLABELLED
    accused = queue[queue["hint"] == "wrong_label"]
    assert set(accused["report_id"]) <= MISLABELLED
    assert len(accused) >= 8
    assert len(queue) <= len(MISLABELLED) + 6
    for report_id, suggested in zip(accused["report_id"], accused["suggested_label"], strict=True):
        assert COLOURS[suggested] in study.reports.at[report_id, "text"]
    expected = outlook.expected_errors(study, "colour")
    assert expected == pytest.approx(len(MISLABELLED), abs=2)
    assert outlook.queue_notices(study)[0].startswith("Task colour: 1")


def test_rectangle_outliers_are_marked_but_do_not_lengthen_the_queue(compared):
    study = Study(compared)
    outliers = sufo_core.show(compared, "outliers").query("variant == 'main' and task == 'size'")
    flagged = task_order(study, "size").query("status != 'inside'")
    assert flagged["flagged_runs"].to_dict() == outliers.groupby("report_id").size().to_dict()
    assert flagged["rank"].isna().any()
    tight = study.exploring(study.settings.analysis.model_copy(update={"fence": 0.1}))
    assert Review(tight, "size", "tester").queue == Review(study, "size", "tester").queue


def test_a_study_can_give_its_reviewers_the_outliers_too(project):
    edit(project / "study.toml", "[training]", "[analysis]\nfence = 0.2\n[training]")
    short = Review(rerun(project), "size", "tester").queue
    edit(project / "study.toml", "[training]", "[review]\noutliers = true\n[training]")
    study = rerun(project)
    flagged = set(sufo_core.show(study.folder, "flags").query("task == 'size'")["report_id"])
    assert flagged - set(short)
    assert set(Review(study, "size", "tester").queue) == flagged | set(short)


def test_the_evidence_is_the_same_each_time(study):
    reports = task_reports(study, "size", pd.Index(study.labels("size")))[:60]
    pd.testing.assert_frame_equal(cheap_evidence(reports, 2), cheap_evidence(reports, 2))


def test_highlights_are_the_finding_whatever_the_fence(project):
    edit(project / "study.toml", "[training]", "[analysis]\nfence = 1.5\n[training]")
    study = rerun(project)
    for report_id, text in study.reports["text"].items():
        marked = [text[start:end] for start, end in highlights(study, "colour", report_id)]
        assert any(shade in marked[0] for shade in COLOURS.values())
        assert len(marked[0].split()) <= 7


def test_copies_blank_forms_and_meaningless_labels_accuse_nobody(project):
    rows, rng = make_rows(), random.Random(0)
    rows[1]["text"] = rows[0]["text"]
    rows[0]["colour"], rows[1]["colour"] = "red", "green"
    rows[2]["text"] = "Shade: ____\nSize: ____"
    rows[3]["text"] = " ".join(FILLER * 20)
    for row in rows[2:]:
        row["size"] = rng.choice(["large", "small"])
    rows[1]["size"] = rows[0]["size"]
    study = rerun(project, rows)
    queue = sufo_core.show(study.folder, "queue").set_index("report_id")
    assert set(queue["task"]) == {"colour"}
    assert set(queue["reason"][["0000", "0001"]]) == {REASONS["copy"][0]}
    assert (
        queue.loc[["0002", "0003"], ["hint", "suggested_label"]].to_numpy().tolist()
        == [["not_reported", ""]] * 2
    )
    assert not any(highlights(study, "size", one) for one in study.labels("size"))
    assert outlook.expected_errors(study, "size") is None
    (notice,) = outlook.queue_notices(study, only_near_chance=True)
    assert notice.startswith("Task size: the models do little better than guessing")


def test_the_examples_queues_are_short_and_hold_its_planted_errors():
    planted, held = synthetic_prostate.generate().set_index("report_id"), []
    for task, queue in sufo_core.show(ROOT / "data" / "example", "queue").groupby("task"):
        kinds = planted[f"{task}_kind"]
        assert len(queue) <= 0.15 * len(planted)
        held.append(kinds.index[kinds == "wrong_label"].isin(queue["report_id"]).mean())
        assert (kinds[queue["report_id"][queue["hint"] != ""]] == "").mean() <= 0.1
    # A task has 12 planted errors, so one more or less is 8 points.
    assert min(held) >= 0.8
    assert sum(held) / len(held) >= 0.9


def test_a_format_1_study_has_a_queue_from_what_it_stored(format_1):
    queue = sufo_core.show(format_1 / "first" / "study", "queue").query("task == 'colour'")
    wrong = MISLABELLED & Study(format_1 / "first" / "study").labels("colour").keys()
    assert set(queue["report_id"][: len(wrong)]) == wrong
    assert set(queue["report_id"][queue["suggested_label"] != ""]) <= wrong
    assert sufo_core.show(format_1 / "first" / "study", "progress")["reviewed"].sum() > 0


def test_the_hint_is_recorded_and_a_blind_review_gets_no_help(study, project):
    review = Review(study, "colour", "tester")
    first = review.unseen[0]
    similar = context.similar_reports(review, first)
    assert [one.report_id != first and one.snippet != "" for one in similar] == [True] * 3
    assert all(COLOURS[review.suggestion(first)] in one.snippet for one in similar)
    review.judge(first, "clear")

    edit(project / "study.toml", "[training]", "[review]\nblind = true\n[training]")
    blind = Review(Study(sufo_core.run(project / "study.toml", study.folder)), "colour", "other")
    for report_id in blind.unseen[:6]:
        blind.judge(report_id, "clear")
    assert not context.similar_reports(blind, first)
    assert not any(context.other_flagged_tasks(blind, one) for one in blind.queue)
    hints = [event.shown_hint for event in VerdictStore(study.folder).events()]
    assert hints == ["wrong_label", *[None] * 6]


def test_unread_findings_are_pointed_out(project):
    rows = make_rows()
    rows[0]["text"] += f"\nShade: again {' '.join(FILLER * 3)}" * 6
    rows[1]["text"] = "unrelated " * 300
    write_rows(project / "reports.csv", rows)
    edit(project / "study.toml", "epochs = 4", "epochs = 1")
    review = Review(Study(sufo_core.run(project / "study.toml", project / "study")), "size", "t")
    assert context.unread(review, "0000") == ""
    review = Review(review.study, "colour", "t")
    assert context.unread(review, "0000").endswith("of the 8 marked places.")
    assert context.unread(review, "0001") == "The models read only the start of this report."
