"""Thresholds and intervals that keep their word, and the novelty of a text."""

import numpy as np
import pytest
from scipy.stats import binomtest

from sufo_core.reading.novelty import KnownWords, novelty
from sufo_core.reading.words import split_words
from sufo_core.stats.selective import (
    RISK,
    accuracy_by_coverage,
    calibration,
    conformal_radius,
    threshold_for,
)


def test_the_curve_is_that_of_a_plain_count_and_scipys_bound():
    rng = np.random.default_rng(0)
    confidence = rng.integers(1, 20, 200) / 20
    is_right = rng.random(200) < confidence
    curve = accuracy_by_coverage(confidence, is_right, np.arange(200))
    assert curve["threshold"].tolist() == sorted(set(confidence), reverse=True)
    for row in curve.itertuples():
        own = is_right[confidence >= row.threshold]
        bound = binomtest(own.sum(), len(own), alternative="greater").proportion_ci(1 - RISK).low
        assert (row.coverage, row.accuracy, row.at_least) == pytest.approx(
            (len(own) / 200, own.mean(), bound)
        )
    bins = calibration(confidence, is_right)
    assert np.average(bins["accuracy"], weights=bins["reports"]) == pytest.approx(is_right.mean())


@pytest.mark.parametrize(("reports", "copies"), [(150, 1), (600, 1), (150, 4)])
def test_accepted_answers_reach_the_accuracy_in_most_studies(reports, copies):
    rng, reached, accepting = np.random.default_rng(0), [], 0
    for _ in range(200):
        # A report is right as often as its confidence says, so a threshold's accuracy is known.
        confidence = 1 - 0.3 * rng.random(reports) ** 3
        drawn = confidence, rng.random(reports) < confidence, np.arange(reports)
        threshold = threshold_for(
            accuracy_by_coverage(*(own.repeat(copies) for own in drawn)), 0.95
        )
        accepting += np.isfinite(threshold)
        reached.append(np.isinf(threshold) or 1 - (1 - threshold) / 4 >= 0.95)
    assert np.mean(reached) >= 1 - RISK
    assert accepting > 100


def test_too_few_reports_show_nothing():
    def threshold(count):
        curve = accuracy_by_coverage(np.ones(count), np.ones(count, bool), np.arange(count))
        return threshold_for(curve, 0.95)

    assert [threshold(count) for count in (0, 44, 45)] == [np.inf, np.inf, 1]
    assert [conformal_radius(np.arange(count), 0.95) for count in (18, 19, 99)] == [np.inf, 18, 94]


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        (
            "Kidney, left: renal carcinoma. The kidney weighs {}",
            "Brain: glioma. The glioma in the brain",
        ),
        ("左肾:肾细胞癌,肾重{}克", "脑:胶质瘤,胶质瘤位于脑"),
    ],
)
def test_a_text_on_another_topic_is_more_unusual_than_any_of_its_own(usual, other):
    own = [
        usual.format(f"{number} {'xyz'[number % 3] * 2}slip{chr(97 + number % 26)}")
        for number in range(60)
    ]
    known = KnownWords.learn(own[:40])
    held_out = known.signs(split_words(own[40:]))
    assert (
        novelty(known.signs(split_words([other, ""])), held_out).min()
        > novelty(held_out, held_out).max()
    )
