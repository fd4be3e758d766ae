"""Intervals and tests: against peers, and in seeded simulations where the truth is known."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sufo_core import SufoError, arrays
from sufo_core.stats import raters, surface
from sufo_core.stats.bootstrap import Bootstrap, design_effect
from sufo_core.stats.correlation import pearson_estimate
from sufo_core.stats.scores import (
    NOISE,
    confusion,
    differing_groups,
    judge,
    macro_f1,
    macro_f1_estimate,
)

STUDIES = 200


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def answers(rng, truth, groups, accuracy=0.8):
    """A model of two labels that is right or wrong on a whole group at once."""
    return np.where((rng.random(groups.max() + 1) < accuracy)[groups], truth, 1 - truth)


def test_the_interval_matches_a_naive_bootstrap_of_groups(rng):
    groups = rng.integers(150, size=400)
    truth = rng.choice(2, 150, p=[0.7, 0.3])[groups]
    predicted = answers(rng, truth, groups)
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    naive = []
    for drawn in rng.integers(len(members), size=(3000, len(members))):
        rows = np.concatenate([members[group] for group in drawn])
        naive.append(macro_f1(confusion(truth[rows], predicted[rows], 2)))
    found = arrays.summary(truth, predicted, groups)
    expected = np.quantile(naive, [0.025, 0.975])
    assert [found["ci_low"], found["ci_high"]] == pytest.approx(expected, abs=0.008)


def test_copies_add_no_confidence_and_a_blank_group_links_nothing(rng):
    truth = rng.integers(2, size=60)
    first, second = (answers(rng, truth, np.arange(60), share) for share in (0.85, 0.75))
    alone, rows = arrays.difference(truth, first, second), np.arange(60).repeat(9)
    assert arrays.difference(truth[rows], first[rows], second[rows], rows) == pytest.approx(alone)
    assert arrays.difference(truth, first, second, ["", None] * 30) == alone
    with pytest.raises(SufoError, match="`groups` has 2 reports"):
        arrays.summary(truth, first, [1, 2])


def test_more_groups_than_blocks_give_the_textbook_interval(rng):
    values = rng.normal(0.5, 0.1, size=6000)
    bootstrap = Bootstrap(np.arange(6000))
    means = bootstrap.totals(values) / bootstrap.totals(np.ones(6000))
    low, high = bootstrap.estimate(means[:, None]).interval()
    assert high - low == pytest.approx(2 * 1.96 * stats.sem(values), rel=0.08)


def test_with_few_groups_the_interval_is_students(rng):
    values, bootstrap = stats.norm.ppf(np.arange(0.5, 8) / 8) / 50, Bootstrap(np.arange(8))
    low, high = bootstrap.estimate(bootstrap.totals(values)[:, None] / 8).interval()
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert high - low == pytest.approx(expected.high - expected.low, rel=0.04)


def test_an_interval_of_macro_f1_stays_between_0_and_1():
    truth = np.arange(20) % 2
    found = arrays.summary(truth, [truth, 1 - truth])
    assert (found["ci_low"], found["ci_high"]) == (0, 1)


def test_a_difference_rests_on_the_groups_where_any_seeds_differ():
    first, second = np.array([[0, 0, 1, 0], [0, 0, 0, 0]]), np.array([[1, 1, 0, 0]])
    assert differing_groups(first, second, np.array([7, 7, 8, 9])) == 2


def test_more_comparisons_widen_the_interval():
    truth = np.arange(200) % 2
    worse = np.where(np.arange(200) < 30, 1 - truth, truth)
    one, ten = (arrays.difference(truth, truth, worse, comparisons=count) for count in (1, 10))
    ratio = (ten["ci_high"] - ten["ci_low"]) / (one["ci_high"] - one["ci_low"])
    assert ratio == pytest.approx(stats.t.ppf(0.9975, 199) / stats.t.ppf(0.975, 199))


def test_where_only_seeds_vary_the_interval_is_welchs():
    bootstrap, seeds = Bootstrap(np.arange(50)), ([0.80, 0.84, 0.81], [0.70, 0.79, 0.72, 0.75])
    one, other = (bootstrap.estimate(np.tile(own, (9, 1))) for own in seeds)
    welch = stats.ttest_ind(*seeds, equal_var=False)
    assert (one - other).interval() == pytest.approx(welch.confidence_interval())
    assert (one - other).interval(5) == pytest.approx(welch.confidence_interval(0.99))


def test_one_group_gives_no_interval_and_no_winner():
    truth = np.arange(40) % 2
    found = arrays.difference(truth, truth, 1 - truth, ["one"] * 40)
    assert np.isnan(found["ci_low"])
    assert found["outcome"] == NOISE


@pytest.mark.parametrize(("comparisons", "fewest"), [(1, 6), (10, 9)])
def test_a_clean_sweep_of_a_few_groups_is_within_noise(comparisons, fewest):
    clear = Bootstrap(np.arange(50)).estimate(np.full((9, 1), 0.3))
    assert judge(clear, fewest - 1, comparisons).outcome == NOISE
    assert judge(clear, fewest, comparisons).outcome == "better"


@pytest.mark.parametrize(
    "sizes",
    [[1] * 120, [5] * 40, [20] * 12, [60, 30, 20] + [2] * 30],
    ids=["alone", "fives", "few", "uneven"],
)
@pytest.mark.parametrize("models", [2, 4])
def test_equal_models_seldom_give_a_winner_and_intervals_cover(rng, sizes, models):
    groups = np.repeat(range(len(sizes)), sizes)
    bootstrap, pairs = Bootstrap(groups), list(combinations(range(models), 2))
    winners = covered = 0
    for _ in range(STUDIES):
        truth = rng.integers(2, size=len(groups))
        given = [answers(rng, truth, groups)[None] for _ in range(models)]
        found = [macro_f1_estimate(truth, own, 2, bootstrap) for own in given]
        outcomes = {judge(found[a] - found[b], 99, len(pairs)).outcome for a, b in pairs}
        winners += outcomes != {NOISE}
        low, high = found[0].interval()
        covered += low <= 0.8 <= high
    assert winners / STUDIES <= 0.075
    assert covered / STUDIES >= 0.9


def test_the_luck_of_three_seeds_seldom_gives_a_winner_and_a_real_lead_does(rng):
    truth, groups = np.arange(600) % 2, np.arange(600)
    bootstrap = Bootstrap(groups // 6)

    def winners(lead):
        def model(accuracy):
            seeds = [answers(rng, truth, groups, own) for own in rng.normal(accuracy, 0.04, 3)]
            return macro_f1_estimate(truth, np.array(seeds), 2, bootstrap)

        found = (judge(model(0.7 + lead) - model(0.7), 99, 1) for _ in range(100))
        return sum(one.outcome != NOISE for one in found)

    assert winners(0) <= 7
    assert winners(0.2) >= 85


def test_a_correlations_interval_covers_with_groups(rng):
    groups = np.arange(40).repeat(5)
    bootstrap, covered = Bootstrap(groups), 0
    for _ in range(STUDIES):
        gold, noise = rng.normal(size=(2, 40))[:, groups]
        low, high = pearson_estimate((gold + noise)[None], gold, bootstrap).interval()
        covered += low <= 0.5**0.5 <= high
    assert covered / STUDIES >= 0.9


def test_a_seed_that_gives_every_pair_one_score_counts_as_zero(rng):
    gold = rng.normal(size=30)
    found = pearson_estimate(np.array([gold, np.full(30, 0.1)]), gold, Bootstrap(np.arange(30)))
    assert found.value == pytest.approx(0.5)


def test_repeating_pairs_does_not_make_a_surface_feature_significant(rng):
    features = pd.DataFrame(rng.random((40, 5)), columns=surface.FEATURES)
    loss, rows = features["length"].to_numpy() + rng.random(40), np.arange(40).repeat(8)
    once = surface.loss_table(loss, np.zeros(40), features, np.arange(40))
    often = surface.loss_table(loss[rows], np.zeros(320), features.iloc[rows], rows)
    assert often["p_corrected"].tolist() == pytest.approx(once["p_corrected"].tolist())
    assert once["p_corrected"].max() == 1
    few = surface.loss_table(loss, np.zeros(40), features, np.arange(40) % 9)
    assert set(few["note"]) == {"too few pairs"}


def test_a_groups_like_answers_count_once():
    hard = [True] * 6 + [False] * 4
    assert raters.effective_counts(hard, range(10)) == (6, 10)
    assert raters.effective_counts(hard, "aabbccddee") == (3, 5)
    assert raters.effective_counts([True] * 4, "aabb") == (2, 2)
    assert raters.effective_counts([], []) == (0, 0)
    assert design_effect(np.array([1.0, -1, 1, -1]), np.array([0, 0, 1, 1])) == 1
