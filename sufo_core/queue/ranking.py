"""Combines the evidence on each report into one order of reading, with a reason for each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sufo_core.stats.scores import confusion, macro_f1

# An opinion that scores this much below the best one counts a third as much.
SKILL_SCALE = 0.15
# Models are trained as if all labels were equally common. This much of the truth is put back.
PRIOR_WEIGHT = 0.5
LEAST_CHANCE = 1e-4
# The most that each sign alone makes of a report's suspicion. A wrong label can make all of it.
CEILINGS = {
    "copy": 0.6,
    "conflict": 0.4,
    "silence": 0.3,
    "rarity": 0.25,
    "findings": 0.2,
    "distance": 0.1,
}
WRONG = "wrong_label"


@dataclass(frozen=True)
class Opinion:
    log_chances: np.ndarray  # (reports, labels)
    skill: float  # macro-F1 on reports that it was not fitted to


def linear_opinion(chances: np.ndarray, labels: np.ndarray) -> Opinion:
    skill = macro_f1(confusion(labels, chances.argmax(axis=1), chances.shape[1]))
    return Opinion(np.log(chances.clip(LEAST_CHANCE)), float(skill))


def run_opinion(logits: np.ndarray, labels: np.ndarray, is_train: np.ndarray) -> Opinion:
    """From (epochs from 0, reports, labels). Later epochs have memorised their training labels."""
    trained = logits[1:].astype(float)
    logs = trained - np.logaddexp.reduce(trained, axis=-1, keepdims=True)
    early, late = logs[: (len(logs) + 1) // 2], logs[len(logs) // 2 :]
    views = np.where(is_train[:, None], early.mean(axis=0), late.mean(axis=0))
    counts = confusion(labels[~is_train], views[~is_train].argmax(axis=1), logits.shape[-1])
    return Opinion(views.clip(np.log(LEAST_CHANCE)), float(macro_f1(counts)))


def trust(skills: Sequence[float]) -> np.ndarray:
    """From 1 for the best, down."""
    return np.asarray(np.exp((np.array(skills) - max(skills)) / SKILL_SCALE))


def pooled(opinions: Sequence[Opinion]) -> Opinion:
    weights = trust([opinion.skill for opinion in opinions])
    logs = np.average([opinion.log_chances for opinion in opinions], axis=0, weights=weights)
    return Opinion(logs, float(np.average([one.skill for one in opinions], weights=weights)))


def rank(opinion: Opinion, labels: np.ndarray, signs: pd.DataFrame) -> pd.DataFrame:
    """For each report: its suspicion from 0 to 1, the likeliest label, and each sign's part.

    `signs` has a column from 0 to 1 for each of CEILINGS.
    """
    sizes = np.bincount(labels, minlength=opinion.log_chances.shape[1])
    logs = opinion.log_chances + PRIOR_WEIGHT * np.log(np.maximum(sizes, 1))
    logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)
    parts = signs[list(CEILINGS)] * pd.Series(CEILINGS)
    parts.insert(0, WRONG, -np.expm1(logs[np.arange(len(labels)), labels]))
    return parts.assign(
        suspicion=1 - (1 - parts).prod(axis=1),
        likeliest=logs.argmax(axis=1),
    )
