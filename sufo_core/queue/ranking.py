"""From the models' opinions to each report's suspicion, and to where the queue ends."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from sufo_core.queue.calibration import Calibration, as_opinion, calibrate
from sufo_core.stats.scores import confusion, macro_f1

# A run that scores this much below the best one counts a third as much.
SKILL_SCALE = 0.15
LEAST_HELD_OUT = 30  # reports, to tell how far the runs can be trusted
MOSTLY_LEARNED = 0.6  # of a run's best lead over the commonest label
LEAST_SUSPICION = 0.075  # so that about one read in thirteen still pays
LONGEST_QUEUE, USUAL_QUEUE, MOST_OF_A_SIGN = 0.25, 0.12, 0.02  # as shares of the reports
ALWAYS_ALLOWED = 2  # reports, however small the task
SUGGESTED = 0.5  # The probability that another label must have, given the recorded one.


@dataclass(frozen=True)
class RunOpinion:
    model: str
    opinion: np.ndarray  # (reports, labels)
    is_held_out: np.ndarray  # (reports,)
    skill: float  # macro-F1 on those


@dataclass(frozen=True)
class Pooled:
    from_text: np.ndarray  # (reports, labels): the true label's probabilities
    posterior: np.ndarray  # (reports, labels): the same, given the recorded label too
    cheap: Calibration  # of the cheap models alone
    is_near_chance: bool


def run_opinion(
    model: str, logits: np.ndarray, labels: np.ndarray, is_train: np.ndarray
) -> RunOpinion:
    """From logits (epochs from 0, reports, labels).

    A run memorises its training labels in the end, so training reports are judged by the first
    epoch at which it has learned most of what it will.
    """
    opinions, held = as_opinion(softmax(logits[1:].astype(float), axis=-1)), labels[~is_train]
    late = opinions[len(opinions) // 2 :].mean(axis=0)
    gains = (opinions[:, ~is_train].argmax(axis=2) == held).sum(axis=1) - np.bincount(held).max()
    early = opinions[(gains >= MOSTLY_LEARNED * gains.max()).argmax()]
    skill = macro_f1(confusion(held, late[~is_train].argmax(axis=1), logits.shape[-1]))
    return RunOpinion(model, np.where(is_train[:, None], early, late), ~is_train, float(skill))


def answers_opinion(model: str, given: np.ndarray, labels: np.ndarray, n_labels: int) -> RunOpinion:
    """From a column of answers (reports,), which is -1 where there is none."""
    opinion = as_opinion(given[:, None] == np.arange(n_labels))
    skill = macro_f1(confusion(labels[given >= 0], given[given >= 0], n_labels))
    return RunOpinion(model, opinion, given >= 0, float(skill))


def pool(probabilities: np.ndarray, runs: Sequence[RunOpinion], labels: np.ndarray) -> Pooled:
    """Calibrate the cheap models' probabilities (models, reports, labels), then add the runs."""
    opinions = as_opinion(probabilities)
    cheap = calibrate(opinions, labels)
    from_text, posterior = cheap.from_text(opinions), cheap.posterior(opinions, labels)
    # A run has seen the labels of its training reports, so only the others show what it is worth.
    is_held_out = np.any([run.is_held_out for run in runs], axis=0)
    if is_held_out.sum() < LEAST_HELD_OUT:
        return Pooled(from_text, posterior, cheap, cheap.is_near_chance)
    both = np.stack([cheap.pooled(opinions), _of_runs(runs, is_held_out)])
    final = calibrate(both[:, is_held_out], labels[is_held_out], cheap)
    is_near_chance = cheap.is_near_chance and final.is_near_chance
    return Pooled(final.from_text(both), final.posterior(both, labels), cheap, is_near_chance)


def _of_runs(runs: Sequence[RunOpinion], is_held_out: np.ndarray) -> np.ndarray:
    """Their weighted mean. A report that any run held out is judged by such runs alone."""
    models, best = [run.model for run in runs], max(run.skill for run in runs)
    # More seeds make a model's opinion steadier, not louder.
    trust = [math.exp((run.skill - best) / SKILL_SCALE) / models.count(run.model) for run in runs]
    weights = np.array([run.is_held_out == is_held_out for run in runs]) * np.c_[trust]
    total = sum(own[:, None] * run.opinion for own, run in zip(weights, runs, strict=True))
    return np.asarray(total / weights.sum(axis=0)[:, None])


def least_suspicion(suspicions: pd.Series) -> float:
    """Of a report that is worth reading. It is never less than that of one taken at random."""
    return max(LEAST_SUSPICION, float(suspicions.mean()))


def queued(evidence: pd.DataFrame, *, is_near_chance: bool) -> pd.Index:
    """The reports worth reading, in order, from `evidence` with the most suspect first.

    After its suspects, a short queue takes the few that most seem to lack the finding or give two.
    """
    is_suspect = evidence["suspicion"] >= least_suspicion(evidence["suspicion"])
    found = evidence.index[evidence["copy"] > 0 if is_near_chance else is_suspect]

    def count(share: float) -> int:
        return max(ALWAYS_ALLOWED, int(share * len(evidence)))

    found = found[: count(LONGEST_QUEUE)]
    length = max(len(found), count(USUAL_QUEUE))
    for sign in (evidence["silence"], evidence["conflict"]):
        found = found.append(sign[sign > 0].nlargest(count(MOST_OF_A_SIGN)).index).unique()
    return found[:length]
