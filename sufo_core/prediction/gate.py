"""What decides whether a model's answer is accepted. It needs no torch, and holds no text."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from sufo_core.files import new_file
from sufo_core.reading.cues import Cues
from sufo_core.reading.linear import LinearModel
from sufo_core.reading.ngrams import Vocabulary
from sufo_core.reading.novelty import KnownWords, novelty
from sufo_core.reading.words import batches, split_words
from sufo_core.stats import selective
from sufo_core.stats.projection import Plane

# Of the held-out reports that were answered rightly, this share is less unusual than the limit.
USUAL_SHARE = 0.97
# A report states no finding if its best cue is under this share of a usual report's.
FAINTEST_FINDING = 0.15


@dataclass(frozen=True, eq=False)
class Screen:
    """What is learned from one run's training reports, beside the model itself."""

    ngrams: np.ndarray  # (n-grams,), hashes; these three are empty for a score
    coef: np.ndarray  # (labels, n-grams)
    intercept: np.ndarray  # (labels,)
    words: np.ndarray  # (words,), hashes
    word_shares: np.ndarray  # (words,)
    plane_mean: np.ndarray  # (width,); these two are empty where the run's features are gone
    plane_axes: np.ndarray  # (width, 2)

    @cached_property
    def _lookups(self) -> tuple[Vocabulary, KnownWords]:
        return Vocabulary(self.ngrams), KnownWords(self.words, self.word_shares)

    def read(self, texts: Sequence[str], cues: Cues | None) -> "Screening":
        vocabulary, known = self._lookups
        linear, signs, findings = [], [], []
        for batch in batches(texts):
            words = split_words(texts[batch])
            signs.append(known.signs(words))
            strongest = np.full(len(words.bounds) - 1, 0.0 if cues else 1.0)
            if cues:
                np.maximum.at(strongest, words.rows, cues.weigh(words)[0].max(axis=0, initial=0))
            findings.append(strongest)
            if len(self.intercept):
                model = LinearModel(self.coef, self.intercept)
                linear.append(model.probabilities(vocabulary.presence_in(words)))
        probabilities = np.concatenate(linear) if linear else None
        return Screening(probabilities, np.concatenate(signs), np.concatenate(findings))

    def project(self, features: np.ndarray) -> np.ndarray:
        """(reports, 2), on the plane of the run's rectangles."""
        if not len(self.plane_mean):
            return np.full((len(features), 2), np.nan, np.float32)
        return Plane(self.plane_mean, self.plane_axes, np.zeros(2)).project(features)


@dataclass(frozen=True)
class Screening:
    linear: np.ndarray | None  # (reports, labels), the linear model's probabilities
    signs: np.ndarray  # (reports, 2), of novelty
    finding: np.ndarray  # (reports,), the weight of the strongest cue


@dataclass(frozen=True, eq=False)
class Gate:
    """From the held-out reports, each (reports,) but `signs`, in no order that tells their ids."""

    confidence: np.ndarray  # for a score, the absolute error
    is_right: np.ndarray  # for a score, always true
    groups: np.ndarray
    signs: np.ndarray  # (reports, 2)
    finding: np.ndarray

    @cached_property
    def _usual(self) -> np.ndarray:
        """A blank form is seldom answered rightly, and must not set the limits."""
        sure = self.is_right & (self.confidence >= np.quantile(self.confidence, 0.1))
        return sure if sure.any() else np.ones(len(sure), bool)

    def novelty_rank(self, signs: np.ndarray) -> np.ndarray:
        """(reports,): the share of usual reports that are less unusual, with ties as half."""
        usual = np.sort(novelty(self.signs[self._usual], self.signs[self._usual]))
        own = novelty(signs, self.signs[self._usual])
        below = np.searchsorted(usual, own, "left") + np.searchsorted(usual, own, "right")
        return np.asarray(below / (2 * len(usual)))

    def lacks_finding(self, finding: np.ndarray) -> np.ndarray:
        return np.asarray(finding < FAINTEST_FINDING * np.median(self.finding[self._usual]))

    def curve(self) -> pd.DataFrame:
        """Of the held-out reports that would pass the other checks."""
        passes = (self.novelty_rank(self.signs) <= USUAL_SHARE) & ~self.lacks_finding(self.finding)
        own = self.confidence[passes], self.is_right[passes], self.groups[passes]
        curve = selective.accuracy_by_coverage(*own)
        return curve.assign(coverage=curve["coverage"] * passes.mean())

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        arrays = [np.concatenate([getattr(one, own.name) for one in parts]) for own in fields(cls)]
        order = np.argsort(arrays[0], kind="stable")
        return cls(*(array[order] for array in arrays))


def save_arrays(path: Path, record: Screen | Gate) -> None:
    with new_file(path) as file:
        arrays = {own.name: getattr(record, own.name) for own in fields(record)}
        np.savez(file, allow_pickle=False, **arrays)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path, allow_pickle=False) as stored:
        return dict(stored)
