"""Suspicion, the queue's end and the cheap models, on simulated reports."""

import random
import re

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import check_grad
from scipy.special import softmax

from sufo_core.queue import calibration, cue_models, features, ranking
from sufo_core.queue.evidence import weigh
from sufo_core.queue.signals import passage_proba

NAMES = ["a", "b", "c"]


def simulate(strength, shares=(0.5, 0.3, 0.2), reports=2000, wrong=0.08, seed=0):
    """A model's true probabilities, the true labels, and the recorded ones."""
    rng = np.random.default_rng(seed)
    true = rng.choice(len(shares), reports, p=shares)
    signal = strength * np.eye(len(shares))[true] + rng.normal(size=(reports, len(shares)))
    others = (true + rng.integers(1, len(shares), reports)) % len(shares)
    labels = np.where(rng.random(reports) < wrong, others, true)
    return softmax(strength * signal + np.log(shares), axis=1), true, labels


def suspicion(probabilities, labels, runs=()):
    posterior = ranking.pool(np.array(probabilities), runs, labels).posterior
    return 1 - posterior[np.arange(len(labels)), labels]


def stored(probabilities, **columns):
    signs = dict.fromkeys(["copy", "conflict", "silence", "rarity", "findings"], 0.0)
    return pd.DataFrame({"probabilities": list(probabilities)} | signs | columns)


def test_the_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(0)
    given = rng.normal(size=(2, 50, 3)), rng.random((50, 3)), rng.normal(size=5), 2
    loss, gradient = (lambda at, i=i: calibration.penalised_loss(at, *given)[i] for i in (0, 1))
    assert check_grad(loss, gradient, rng.normal(size=5)) < 1e-3


@pytest.mark.parametrize("sharpness", [0.3, 1, 2])
@pytest.mark.parametrize("strength", [1.2, 3])
def test_suspicion_is_a_probability_however_sure_the_model_sounds(strength, sharpness):
    probabilities, true, labels = simulate(strength)
    found = suspicion([softmax(sharpness * np.log(probabilities), axis=1)], labels)
    for low, high in ((0, 0.075), (0.075, 0.5), (0.5, 1)):
        if (own := (found >= low) & (found <= high)).sum() > 30:
            assert found[own].mean() == pytest.approx((true != labels)[own].mean(), abs=0.25)
    assert found.sum() == pytest.approx((true != labels).sum(), rel=0.35)


def test_the_expected_count_follows_the_real_one():
    few, many = (simulate(3, wrong=wrong) for wrong in (0.01, 0.15))
    assert suspicion([few[0]], few[2]).mean() < 0.02
    assert suspicion([many[0]], many[2]).mean() == pytest.approx(0.15, abs=0.025)


@pytest.mark.parametrize("reports", [40, 300, 3000])
@pytest.mark.parametrize("shares", [(0.34, 0.33, 0.33), (0.9, 0.07, 0.03)])
def test_confident_guesses_accuse_nobody(reports, shares):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        labels = rng.choice(3, reports, p=shares)
        guesses = softmax(3 * rng.normal(size=(reports, 6, 3)), axis=2).reshape(reports, -1)
        found = weigh(stored(guesses, conflict=1.0, silence=1.0), labels, NAMES, [])
        assert found.is_near_chance
        assert not ranking.queued(found.table, is_near_chance=True).size


def test_a_real_but_slight_skill_is_near_chance():
    probabilities, _, labels = simulate(0.25, reports=5000)
    pooled = ranking.pool(probabilities[None], [], labels)
    assert pooled.cheap.gain > calibration.LEAST_GAIN
    assert pooled.is_near_chance


def test_a_rare_label_that_no_model_has_learned_is_not_called_wrong():
    probabilities, _, labels = simulate(1, shares=(0.5, 0.5), wrong=0)
    labels[:40] = 2
    found = weigh(stored(np.c_[probabilities, np.zeros(len(labels))]), labels, NAMES, [])
    assert not found.is_near_chance
    assert found.table["suspicion"][:40].mean() < 0.4
    probabilities, _, labels = simulate(3, wrong=0)
    labels[np.flatnonzero(labels == 2)[10:]] = 0
    labels[np.flatnonzero(labels == 1)[:40]] = 2
    table = weigh(stored(probabilities), labels, NAMES, []).table
    assert set(table["suggested_label"][labels == 2]) == {""}


def test_a_suggestion_is_usually_right_and_needs_a_cue_for_it():
    probabilities, true, labels = simulate(2)
    likeliest, rows = probabilities.argmax(axis=1), np.arange(len(labels))
    support = np.choose(rows % 10, [0.05, 0.2, *[1] * 8])
    cues = [np.array([(label + (row % 10 == 2)) % 3, 5, 9]) for row, label in enumerate(likeliest)]
    table = weigh(stored(probabilities, support=support, cues=cues), labels, NAMES, []).table
    is_accused = (table["suggested_label"] != "").to_numpy()
    assert is_accused.sum() > 50
    assert (table["suggested_label"] == np.array(NAMES)[true])[is_accused].mean() > 0.75
    assert not is_accused[rows % 10 < 3].any()
    assert set(map(tuple, table["cues"][is_accused])) == {((5, 9),)}
    assert ((table["silence"] > 0) == (rows % 10 == 0)).all()
    unmarked = stored(probabilities, support=support, cues=cues, silence=1.0)
    assert ((weigh(unmarked, labels, NAMES, []).table["silence"] > 0) == (rows % 10 < 2)).all()


def test_a_label_that_is_given_by_saying_nothing_is_not_called_unreported():
    probabilities, _, labels = simulate(3, shares=(0.6, 0.4), wrong=0)
    support = np.where(labels, 5, np.random.default_rng(0).random(len(labels)) / 2)
    given = stored(probabilities, support=support, cues=[np.empty(0, int)] * len(labels))
    assert not weigh(given, labels, NAMES[:2], []).table["silence"].any()


def run_of(probabilities, is_train, labels, model="model"):
    """It has learned in the second of five epochs, and memorised by the fourth."""
    early = np.log(probabilities)
    late = np.where(is_train[:, None], 9 * np.eye(3)[labels], early)
    logits = np.stack([0 * early, 0 * early, early, early, late, late])
    return ranking.run_opinion(model, logits, labels, is_train)


def test_a_run_counts_by_what_it_knew_before_it_memorised_and_only_if_it_is_any_good():
    good, true, labels = simulate(3)
    guesses, is_train = good[::-1], np.arange(len(labels)) % 4 > 0
    strong = run_of(good, is_train, labels)
    useless = [run_of(guesses, is_train, labels, "other")] * 3
    assert not ranking.pool(guesses[None], [strong], labels).is_near_chance
    for cheap, runs in ((guesses, [strong]), (guesses, [strong, *useless]), (good, useless)):
        found = suspicion([cheap], labels, runs)
        assert (found > 0.5)[is_train & (true != labels)].mean() > 0.8
        assert (found > 0.5)[true == labels].mean() < 0.02


def test_a_run_that_has_only_memorised_clears_no_label():
    good, true, labels = simulate(3)
    is_train = np.arange(len(labels)) % 4 > 0
    memorised = np.where(is_train[:, None], np.eye(3)[labels] + 1e-6, 1 / 3)
    run = ranking.RunOpinion("model", calibration.as_opinion(memorised), ~is_train, skill=0.3)
    found = suspicion([good], labels, [run])
    assert (found > 0.5)[true != labels].mean() > 0.8
    # A run that is right on a handful of reports has shown too little.
    lucky = run_of(np.eye(3)[labels] + 1e-6, np.arange(len(labels)) >= 20, labels)
    assert suspicion([good], labels, [lucky]) == pytest.approx(suspicion([good], labels))


def test_a_model_that_is_worse_than_chance_is_not_turned_around():
    # Out of fold, a model that knows nothing leans away from the labels that it was denied.
    probabilities, _, labels = simulate(1, shares=(0.5, 0.5))
    assert ranking.pool(1 - probabilities[None], [], labels).is_near_chance


def test_near_chance_even_a_likely_error_is_not_accused_but_copies_are_queued():
    probabilities, _, labels = simulate(5, reports=3000, wrong=0.06)
    probabilities[200:] = (0.5, 0.3, 0.2)
    copy = np.arange(len(labels)) == 500
    found = weigh(stored(probabilities, copy=copy), labels, NAMES, [])
    assert found.is_near_chance
    assert set(found.table["suggested_label"]) == {""}
    assert found.table["suspicion"][500] > 0.5
    assert ranking.queued(found.table, is_near_chance=True).tolist() == [500]


def test_without_cues_a_report_that_lacks_the_tasks_words_is_not_accused():
    probabilities, _, labels = simulate(3)
    is_unmarked = np.arange(len(labels)) % 2 == 0
    table = weigh(stored(probabilities, silence=is_unmarked), labels, NAMES, []).table
    assert set(is_unmarked[table["suggested_label"] != ""]) == {False}
    assert ((table["silence"] > 0) == is_unmarked).all()


def test_middling_models_show_no_cues_and_call_nothing_unreported():
    probabilities, _, labels = simulate(0.9)
    cues = [np.array([label, 5, 9]) for label in probabilities.argmax(axis=1)]
    support = np.arange(len(labels)) % 10
    given = stored(probabilities, silence=support == 0, support=support, cues=cues)
    found = weigh(given, labels, NAMES, [])
    assert not found.is_near_chance
    assert not found.table["silence"].any()
    assert not any(found.table["cues"])


def test_under_folds_a_report_is_judged_by_the_run_that_held_it_out():
    good, true, labels = simulate(3)
    halves = [np.arange(len(labels)) % 2 == half for half in (0, 1)]
    taught = [np.where(own[:, None], np.eye(3)[labels] + 1e-6, good) for own in halves]
    runs = [run_of(own, is_train, labels) for own, is_train in zip(taught, halves, strict=True)]
    assert (suspicion([good[::-1]], labels, runs) > 0.5)[true != labels].mean() > 0.8


def test_a_column_of_answers_counts_where_it_has_any():
    good, true, labels = simulate(3)
    is_given = np.arange(len(labels)) % 2 == 0
    answers = ranking.answers_opinion("chat", np.where(is_given, true, -1), labels, 3)
    is_accused = suspicion([good[::-1]], labels, [answers]) > 0.5
    assert is_accused[is_given & (true != labels)].mean() > 0.8
    assert not is_accused[~is_given | (true == labels)].any()


def test_more_seeds_make_a_model_no_louder():
    good, _, labels = simulate(3)
    is_train = np.arange(len(labels)) % 4 > 0
    one, other = run_of(good, is_train, labels), run_of(good**0.3, is_train, labels, "other")
    once, thrice = (suspicion([good[::-1]], labels, [*[one] * n, other]) for n in (1, 3))
    assert once == pytest.approx(thrice, abs=1e-4)


def queued(suspicions, **signs):
    table = pd.DataFrame({"suspicion": suspicions, "copy": 0, "conflict": 0, "silence": 0} | signs)
    return ranking.queued(table, is_near_chance=False).tolist()


def test_the_queue_ends_where_reading_stops_paying():
    assert queued([0.9, 0.08, 0.07, *[0.001] * 197]) == [0, 1]
    assert queued([*[0.9] * 10, *[0.1] * 190]) == list(range(10))  # The rest are as any other.
    assert queued([*[0.9] * 100, *[0.001] * 100]) == list(range(50))
    signs = {"conflict": np.arange(200.0), "silence": np.arange(200) == 7}
    assert queued([0.9, *[0.001] * 199], **signs) == [0, 7, 199, 198, 197, 196]
    assert queued([*[0.9] * 23, *[0.001] * 177], **signs) == [*range(23), 199]


def test_features_are_those_of_a_naive_count():
    texts = ["Grade: 2 of 4, pT3a", "", "G R A D E 2 (clear cell), größer than", "é", "pT3a grade"]
    ((_, kinds),) = features.occurrences(texts)
    words = [re.findall(r"[^\W\d_]+|\d+", text.lower()) for text in texts]
    joined = ["".join(own) for own in words]
    naive = [
        {(r, *own[i : i + n]) for r, own in enumerate(words) for n in (1, 2, 3)
         for i in range(len(own) - n + 1)},
        {(r, own[i], later) for r, own in enumerate(words) for i in range(len(own))
         for later in own[i + 1 : i + 6]},
        {(r, own[i : i + n]) for r, own in enumerate(joined) for n in (4, 7, 11)
         for i in range(len(own) - n + 1)},
    ]  # fmt: skip
    spell = [tuple, lambda own: (own[0], own[-1]), lambda own: ("".join(own),)]
    for kind, wanted, spelled in zip(kinds, naive, spell, strict=True):
        found = [
            (row, *spelled(re.findall(r"[^\W\d_]+|\d+", texts[row][start:end].lower())))
            for row, start, end in zip(kind.rows, kind.starts, kind.ends, strict=True)
        ]
        assert set(found) == wanted
        named = {(own[1:], number) for own, number in zip(found, kind.hashes, strict=True)}
        assert len(named) == len({own[1:] for own in wanted}) == len(set(kind.hashes))


def test_no_report_is_judged_by_a_model_that_saw_it_or_its_copies():
    labels = np.repeat(np.random.default_rng(0).integers(2, size=60), 8)
    copies = np.arange(len(labels)) // 8
    texts = [f"only {copy} here" for copy in copies]
    probabilities, similar = passage_proba([(text,) for text in texts], labels, copies % 5, 2)
    assert (copies[similar] == copies[:, None]).all()
    judged = cue_models.cross_val_judge(texts, labels, copies % 5, 2)
    for own in (probabilities, *judged.probabilities):
        assert (own.argmax(axis=1) == labels).mean() < 0.7


def test_cues_are_found_in_spaced_out_text_and_beyond_the_training_sample(monkeypatch):
    monkeypatch.setattr(cue_models, "MAX_TRAINING_CHARACTERS", 20_000)
    monkeypatch.setattr("sufo_core.reading.words.BATCH_CHARACTERS", 2**12)
    rng, labels = random.Random(0), np.arange(200) % 2
    findings = [["temporal", "occipital"][label] for label in labels]
    findings[:2] = map(" ".join, findings[:2])
    filler = [
        " ".join(rng.choices(["cut", "tan", "soft", "firm", "ink"], k=20)) for _ in range(400)
    ]
    texts = [f"{filler.pop()} {finding} {filler.pop()}" for finding in findings]
    judged = cue_models.cross_val_judge(texts, labels, np.arange(200) % 5, 2)
    assert (judged.probabilities[:, 2:].argmax(axis=2) == labels[2:]).all()
    for text, finding, label, cues in list(zip(texts, findings, labels, judged.cues, strict=True)):
        (first, *_) = (text[start:end] for own, start, end in cues if own == label)
        assert finding[:5] in first or finding[-5:] in first


@pytest.mark.parametrize("texts", [["?"] * 12, ["a", "b"] * 6, [f"w{n}" for n in range(12)]])
def test_texts_with_hardly_a_word_are_judged_too(texts):
    judged = cue_models.cross_val_judge(texts, np.arange(12) % 2, np.arange(12) % 5, 3)
    assert judged.probabilities.sum(axis=2) == pytest.approx(1)
