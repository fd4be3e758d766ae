"""The ranked queue, the evidence behind it, and what is shown with a report."""

import random
import shutil

import numpy as np
import pandas as pd
import pytest

import sufo_core
from sufo_core.corpus.datasets import synthetic_prostate
from sufo_core.queue import ranking
from sufo_core.queue.entries import REASONS
from sufo_core.queue.signals import report_evidence
from sufo_core.reading.selector import UNUSED, learn_focus
from sufo_core.review import context
from sufo_core.review.session import Review
from sufo_core.review.store import VerdictStore
from sufo_core.study.reader import Study
from tests.support import COLOURS, FILLER, MISLABELLED, edit, make_rows, write_rows, write_study
from tests.test_docs import ROOT


def test_wrong_labels_lead_the_queue_with_the_right_one_suggested(study):
    queue = sufo_core.show(study.folder, "queue").query("task == 'colour'")
    top = queue[: len(MISLABELLED)]
    assert set(top["report_id"]) == MISLABELLED
    assert set(top["hint"]) == {"wrong_label"}
    for report_id, suggested in zip(top["report_id"], top["suggested_label"], strict=True):
        assert COLOURS[suggested] in study.reports.at[report_id, "text"]
    assert set(queue["reason"]) <= {reason for reason, _ in REASONS.values()}


def test_every_rectangle_outlier_is_queued_and_marked(compared):
    outliers = sufo_core.show(compared, "outliers").query("variant == 'main'")
    queue = sufo_core.show(compared, "queue").query("status != 'inside'")
    counts = outliers.groupby(["task", "report_id"]).size()
    assert queue.set_index(["task", "report_id"])["flagged_runs"].to_dict() == counts.to_dict()


def test_the_top_of_the_examples_queues_holds_each_planted_kind():
    planted = synthetic_prostate.generate().set_index("report_id")
    found = []
    for task, queue in sufo_core.show(ROOT / "data" / "example", "queue").groupby("task"):
        in_top = planted.index.isin(queue["report_id"][: int(0.15 * len(planted))])
        found.append(pd.Series(in_top, index=planted[f"{task}_kind"]))
    shares = pd.concat(found).groupby(level=0).mean()
    assert shares.drop("").min() >= 0.8
    assert shares[""] < 0.1


def test_a_run_that_learned_little_hardly_counts():
    labels = np.arange(60) % 2
    right = ranking.Opinion(np.log(np.eye(2)[labels] * 0.8 + 0.1), skill=0.95)
    wrong = ranking.Opinion(np.log(np.eye(2)[1 - labels] * 0.98 + 0.01), skill=0.4)
    signs = pd.DataFrame(0.0, index=range(60), columns=list(ranking.CEILINGS))
    assert ranking.rank(ranking.pooled([right, wrong]), labels, signs)["suspicion"].max() < 0.15


def test_no_report_is_judged_by_a_model_that_saw_it():
    rng = np.random.default_rng(0)
    labels, copies = np.repeat(rng.integers(2, size=100), 2), np.arange(200) // 2
    texts = [(f"only{copy} words{copy} here",) for copy in copies]
    chances, similar = report_evidence(texts, labels, copies % 5, 2)
    assert np.abs(chances - 0.5).max() < 0.2
    assert (similar[:, 0] == np.arange(200) ^ 1).all()


def test_copies_with_different_labels_are_queued_as_such(project):
    rows = make_rows()
    rows[1]["text"], rows[1]["size"] = (
        rows[0]["text"],
        ({"large", "small"} - {rows[0]["size"]}).pop(),
    )
    write_rows(project / "reports.csv", rows)
    edit(project / "study.toml", "epochs = 4", "epochs = 1")
    queue = sufo_core.show(sufo_core.run(project / "study.toml", project / "study"), "queue")
    reasons = queue.query("task == 'size'").set_index("report_id")["reason"]
    assert set(reasons[["0000", "0001"]]) == {"A report with the same text has another label"}


def test_the_words_that_drove_a_prediction_are_those_of_the_finding(study):
    for report_id in MISLABELLED:
        text = study.reports.at[report_id, "text"]
        words = [text[start:end] for start, end in study.telling_words("colour", report_id)]
        assert words[0].strip(".") in COLOURS.values()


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
    assert context.recent_yield(blind) is None
    hints = [event.shown_hint for event in VerdictStore(study.folder).events()]
    assert hints == ["wrong_label", *[None] * 6]


def test_the_yield_is_of_the_last_verdicts(tmp_path):
    study = Study(shutil.copytree(ROOT / "data" / "example", tmp_path / "study"))
    review = Review(study, "margin_status", "tester")
    for place, report_id in enumerate(review.unseen[:24]):
        review.judge(report_id, "boundary" if place < 5 else "clear")
        if place == 9:
            assert context.recent_yield(review) == context.Yield(problems=5, verdicts=10)
        if place > 9:
            assert context.recent_yield(review).has_run_dry == (place == 23)


def test_unread_findings_are_pointed_out(project):
    rows = make_rows()
    rows[0]["text"] += f"\nShade: again {' '.join(FILLER * 3)}" * 6
    rows[1]["text"] = rows[1]["text"].replace("Shade", "Tone")
    write_rows(project / "reports.csv", rows)
    edit(project / "study.toml", "epochs = 4", "epochs = 1")
    review = Review(Study(sufo_core.run(project / "study.toml", project / "study")), "size", "t")
    assert context.unread(review, "0000") == ""
    review = Review(review.study, "colour", "t")
    assert context.unread(review, "0000").endswith("of the 8 marked places.")
    assert context.unread(review, "0001") == "The models read only the start of this report."


def long_reports(count=200):
    """The finding is far from the start, and a site's boilerplate goes loosely with the label."""
    rng, texts, labels = random.Random(0), [], np.arange(count) % 3
    for label in labels:
        site = label if rng.random() < 0.7 else rng.randrange(3)
        filler = [" ".join(f"w{rng.randrange(300)}" for _ in range(80)) for _ in range(3)]
        finding = f"tint is {list(COLOURS.values())[label]}"
        texts.append(f"{filler[0]} hospital number{site} form {filler[1]} {finding} {filler[2]}")
    return texts, labels


def test_the_selector_finds_the_finding_and_not_the_boilerplate():
    texts, labels = long_reports()
    learned = learn_focus(texts, labels, np.arange(200) % 4, hints=["label"], max_tokens=32)
    for focus in learned.values():
        assert focus.terms[0] in {"tint", "is", *COLOURS.values()}


def test_a_reports_own_label_does_not_shape_what_is_read_of_it():
    texts, labels = long_reports()
    parts = np.where(np.arange(200) < 160, np.arange(200) % 2, UNUSED)
    noise = np.random.default_rng(0).permutation(labels)

    def learned(spoiled):
        given = np.where(np.isin(parts, spoiled), noise, labels)
        return learn_focus(texts, given, parts, hints=[], max_tokens=32)

    clean, spoiled = learned([]), learned([0, UNUSED])
    assert clean[0] == spoiled[0]
    assert clean[1].terms
    assert not spoiled[1].terms  # Where nothing predicts the label, the start is read.


@pytest.mark.parametrize("folds", ["", "folds = 2"])
def test_with_no_focus_terms_the_model_still_reads_the_finding(tmp_path, tiny_model, folds):
    settings = (
        'data = {{ path = "reports.csv", id = "id", text = "text" }}\n'
        "tasks.label.label = 'colour'\nmodels.tiny.source = '{model}'\n"
        f"[training]\nepochs = 1\nmax_tokens = 48\n{folds}"
    )
    study_file = write_study(tmp_path, make_rows(), settings, model=tiny_model)
    study = Study(sufo_core.run(study_file, tmp_path / "study", progress=False))
    assert study.focus("label").learned
    for report_id, text in study.reports["text"].items():
        read = " ".join(text[start:end] for start, end in study.passages("label", report_id))
        assert any(shade in read for shade in COLOURS.values())
