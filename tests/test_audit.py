"""The random audit, and its estimate of the wrong labels that are left."""

import random

import pytest
from scipy.stats import hypergeom

import sufo_core
from benchmarks.audit import simulate
from sufo_core.errors import SufoError
from sufo_core.review.audit import audit, findings
from sufo_core.review.audit_interval import count_interval, errors_left
from sufo_core.review.audits import draw_audit, task_audit
from sufo_core.review.session import Review
from sufo_core.study.reader import Study
from tests.support import MISLABELLED, edit, make_rows, shown, write_rows


@pytest.fixture(autouse=True)
def seeded(monkeypatch):
    monkeypatch.setattr(random, "SystemRandom", lambda: random.Random(0))


def read(review, report_ids):
    for report_id in list(report_ids):
        if report_id in MISLABELLED:
            review.judge(report_id, "wrong_label", corrected_label="")
        else:
            review.judge(report_id, "clear")


@pytest.mark.parametrize(("drawn", "wrong"), [(10, 0), (10, 3), (10, 10), (1, 1), (40, 7)])
def test_the_interval_holds_every_count_that_an_exact_test_allows(drawn, wrong):
    allowed = [
        errors
        for errors in range(41)
        if min(hypergeom.cdf(wrong, 40, errors, drawn), hypergeom.sf(wrong - 1, 40, errors, drawn))
        > 0.025
    ]
    assert count_interval(40, drawn, wrong) == (allowed[0], allowed[-1])


def test_the_interval_covers_the_true_count_in_simulation():
    found = simulate(reports=400, rate=0.1, audited=60, trials=150)
    assert found["covered"] >= 0.93
    assert abs(found["bias"]) < 2
    assert found["width"] < 70


def test_only_reports_that_were_read_in_the_drawn_order_count_as_random():
    frame = [f"r{number}" for number in range(200)]
    sample = frame[100:120]
    clean = dict.fromkeys(sample[:10], False)
    plain = errors_left(frame, sample, clean)
    assert (plain.estimate, plain.low, plain.sampled) == (0, 0, 10)
    out_of_turn = errors_left(frame, sample, clean | {sample[15]: True})
    assert (out_of_turn.estimate, out_of_turn.high) == (0, plain.high - 1)
    assert errors_left(frame, sample, clean | {sample[3]: None}).high > plain.high
    assert errors_left(frame, sample, {sample[5]: False}) is None
    everything = errors_left(frame, sample, dict.fromkeys(frame, False))
    assert (everything.estimate, everything.high, everything.reads_to_halve) == (0, 0, 0)
    # Errors from the top of the queue say nothing of the rest.
    top = errors_left(frame, sample, clean | dict.fromkeys(frame[:50], True))
    assert top.high == count_interval(150, 10, 0)[1]
    more = dict.fromkeys(frame[100 : 110 + plain.reads_to_halve], False)
    assert 0.4 * plain.high < errors_left(frame, frame[100:], more).high <= 0.5 * plain.high


def test_an_audit_follows_the_queue_and_can_be_lengthened(study):
    review = Review(study, "colour", "tester")
    read(review, review.unseen[:4])
    judged, waiting = set(review.verdicts), review.unseen
    sample = draw_audit(study, "colour", 12).sample
    assert len(sample) == len(set(sample) - judged) == 12
    review = Review(study, "colour", "tester")
    assert review.unseen == list(dict.fromkeys([*waiting, *sample]))
    assert review.suggestion(review.unseen[-1]) is review.hint(review.unseen[-1]) is None
    assert findings(study) == [
        "Task colour: 12 of the audit's 12 reports still wait for a verdict."
    ]

    read(review, review.unseen)
    row = shown(study.folder, "audit").iloc[0]
    assert (row["waiting"], row["errors_found"], row["errors_left"]) == (0, 10, 0)
    assert row["rate_before"] == row["before_low"] == 10 / 150 < row["before_high"]
    assert row["after_high"] == row["left_high"] / 150 > 0
    assert "about 6.7% of the labels were wrong" in findings(study)[0]

    longer = draw_audit(study, "colour", 5).sample
    assert longer[:12] == sample
    assert len(Review(study, "colour", "tester").unseen) == 5


def test_a_blind_review_keeps_its_order_and_is_not_told_which_reports_are_random(project):
    edit(project / "study.toml", "[training]", "[review]\nblind = true\n[training]")
    study = Study(sufo_core.run(project / "study.toml", project / "study"))
    before = Review(study, "colour", "tester").unseen
    draw_audit(study, "colour", 8)
    review = Review(study, "colour", "tester")
    assert review.unseen[: len(before)] == before != review.unseen
    assert review.reason(review.unseen[-1]) is None


def test_an_audit_follows_renamed_ids_and_claims_nothing_of_added_reports(study, project):
    sample = draw_audit(study, "size", 6).sample
    review = Review(study, "size", "tester")
    for report_id in sample:
        review.judge(report_id, "clear")
    high = audit(study).at[0, "left_high"]
    rows = [row | {"id": f"n{row['id']}"} for row in make_rows(153)]
    write_rows(project / "reports.csv", rows)
    edit(project / "study.toml", "epochs = 4", "epochs = 1")
    study = Study(sufo_core.run(project / "study.toml", study.folder, progress=False))
    assert task_audit(study, "size").sample == [f"n{one}" for one in sample]
    assert audit(study).at[0, "left_high"] == high + 3
    anew = draw_audit(study, "size", 4)
    assert (len(anew.sample), len(anew.frame)) == (4, 147)


def test_an_audit_that_cannot_be_drawn_says_why(study):
    assert audit(study).empty
    for task, size, message in (("nothing", 5, "none named"), ("size", 0, "at least one")):
        with pytest.raises(SufoError, match=message):
            draw_audit(study, task, size)
    assert len(draw_audit(study, "size", 10**6).sample) == 150
    with pytest.raises(SufoError, match="in the audit already"):
        draw_audit(study, "size", 1)
