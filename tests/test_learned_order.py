"""The order that is learned from a reviewer's corrections."""

import threading

import pytest

from sufo_core.corpus.reports import read_corpus
from sufo_core.queue.entries import task_order
from sufo_core.queue.gather import evidence_chores
from sufo_core.queue.refit import refit, refit_apart
from sufo_core.review import learned_order
from sufo_core.review.finding import BEYOND, Wanted, find
from sufo_core.review.session import Review
from sufo_core.study.reader import Study
from tests.support import COLOURS, edit, make_rows, rerun


def correct(review, report_id):
    text = review.study.reports.at[report_id, "text"]
    right = next(colour for colour, shade in COLOURS.items() if shade in text)
    review.judge(report_id, "wrong_label", corrected_label=right)


@pytest.fixture
def slow_refit(monkeypatch):
    """A refit that ends only when told to, and turns the order upside down."""
    may_end, calls = threading.Event(), []

    def upside_down(folder, task, corrections):
        calls.append(dict(corrections))
        assert may_end.wait(60)
        ids = task_order(Study(folder), task).index
        return {one: place / len(ids) for place, one in enumerate(ids)}

    def finish(review):
        may_end.set()
        learned_order._learner(review).fitting.join()

    monkeypatch.setattr(learned_order, "refit_apart", upside_down)
    yield calls, finish
    may_end.set()


def test_a_new_order_waits_for_a_decision_and_keeps_the_next_report(study, slow_refit):
    calls, finish = slow_refit
    review, other = Review(study, "colour", "tester"), Review(study, "colour", "other")
    first, beyond = find(review, Wanted()), find(review, Wanted(BEYOND))
    assert {*first, *beyond} == study.labels("colour").keys()
    assert learned_order.outlook(review).expected == pytest.approx(10, abs=2)
    for place, report_id in enumerate(first[:5]):
        assert not calls
        correct(review, report_id)
        assert find(review, Wanted()) == first[place + 1 :]  # It does not wait for the refit.
    assert learned_order.outlook(review).expected == pytest.approx(5, abs=2)
    finish(review)
    assert find(review, Wanted()) == first[5:]

    review.judge(first[5], "clear")
    assert find(review, Wanted()) == [first[6], *first[:6:-1]]
    assert find(review, Wanted(BEYOND)) == [beyond[0], *beyond[:0:-1]]
    assert learned_order.outlook(review).doubtful > 100
    assert find(Review(study, "colour", "other"), Wanted()) == other.unseen == first
    assert [list(corrections) for corrections in calls] == [first[:5]]


def test_a_blind_review_learns_nothing_and_has_no_order_past_its_end(project, slow_refit):
    wrong = Review(Study(project / "study"), "colour", "tester").unseen[:6]
    edit(project / "study.toml", "[training]", "[review]\nblind = true\n[training]")
    review = Review(rerun(project, make_rows()), "colour", "tester")
    for report_id in wrong:
        correct(review, report_id)
    assert find(review, Wanted()) == review.unseen
    assert find(review, Wanted(BEYOND)) == []
    assert learned_order.outlook(review) is None
    assert not slow_refit[0]


@pytest.mark.slow
def test_correcting_part_of_a_cluster_of_errors_exposes_the_rest(project, monkeypatch):
    rows = make_rows()
    for row in rows:
        row["colour"] = next(colour for colour, shade in COLOURS.items() if shade in row["text"])
    cluster = [row for row in rows if row["colour"] == "red"][:14]
    for row in cluster:
        row["text"], row["colour"] = f"Saint Elsewhere infirmary\n{row['text']}", "green"
    study, ids = rerun(project, rows), [row["id"] for row in cluster]
    for chore in evidence_chores(study, read_corpus(project / "study.toml")):
        chore()
    assert max(map(refit(study, "colour", {}).get, ids[10:])) < 0.075
    corrections = dict.fromkeys(ids[:10], "red")
    after = refit_apart(study.folder, "colour", corrections)
    assert set(sorted(after, key=after.get)[-4:]) == set(ids[10:])

    monkeypatch.setattr("sufo_core.queue.refit.MOST_SUSPECT", 20)
    monkeypatch.setattr("sufo_core.queue.refit.AT_RANDOM", 40)
    assert 60 <= len(refit(study, "colour", corrections)) <= 70


def test_a_refit_that_fails_says_nothing_of_why(tmp_path, capsys):
    assert refit_apart(tmp_path, "colour", {}) == {}
    assert capsys.readouterr().err == "The queue could not be reordered, so it keeps its order.\n"
