"""Learns which words a task's answer stands near, for tasks that name no focus terms.

A word is judged by how well the text around it predicts the labels of held-out reports. A
hospital's boilerplate goes with the label only loosely, and in that hospital's reports alone.
"""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from sufo_core.reading.focus import TOKEN, Focus

MAX_REPORTS, MAX_CHARACTERS = 500, 30_000  # that are learned from
TOKENS_BEFORE, TOKENS_AFTER = 3, 10
MIN_SHARE, MIN_REPORTS = 0.05, 5  # that hold a candidate word
MAX_HITS = 12  # in a report, on average: a commoner word would select everything
SHORTLIST, MAX_TERMS = 24, 4
PENALTY = 0.5
# Over the number of reports: the gain in explained variance that chance often gives.
CHANCE_GAIN = 4
MIN_HINT_LETTERS = 5
UNUSED = -1


def learn_focus(
    texts: Sequence[str],
    labels: np.ndarray,
    parts: np.ndarray,
    *,
    hints: Iterable[str],
    max_tokens: int,
) -> dict[int, Focus]:
    """For each part of the reports, the terms that the other parts teach. UNUSED teaches none.

    The words of `hints` need less proof. Where no word beats a report's start, there are no terms.
    """
    teaching = np.flatnonzero(parts != UNUSED)
    sample = np.sort(np.random.default_rng(0).permutation(teaching)[:MAX_REPORTS])
    words = {word for hint in hints for word in re.findall(r"[^\W_]+", hint.lower())}
    hinted = {word for word in words if len(word) >= MIN_HINT_LETTERS}
    contexts = _Contexts([texts[row][:MAX_CHARACTERS] for row in sample])
    learned = {}
    with threadpool_limits(1):
        for part in np.unique(parts).tolist():
            rows = np.flatnonzero(parts[sample] != part)
            terms = _choose_terms(contexts, rows, labels[sample[rows]], hinted, max_tokens)
            learned[part] = Focus(terms, learned=True)
    return learned


class _Contexts:
    """For each candidate word, which runs of one to three tokens stand near it in each report."""

    def __init__(self, texts: Sequence[str]) -> None:
        tokens = [re.findall(TOKEN, text.lower()) for text in texts]
        ids, words = pd.factorize(np.array([t for own in tokens for t in own], dtype=object))
        lengths = np.array(list(map(len, tokens)))
        self._count = len(texts)
        self._report = np.repeat(np.arange(len(texts)), lengths)
        self._position = np.arange(len(ids)) - np.repeat(lengths.cumsum() - lengths, lengths)
        runs = [ids]
        for step in (1, 2):
            longer = pd.factorize(runs[-1] * len(words) + np.roll(ids, -step))[0]
            runs.append(longer + runs[-1].max() + 1)
        self._runs = np.stack(runs, axis=1)

        holders = np.bincount(np.unique(ids * len(texts) + self._report) // len(texts))
        counts = np.bincount(ids)
        places = np.split(np.argsort(ids, kind="stable"), counts.cumsum()[:-1])
        usable = holders >= max(MIN_REPORTS, MIN_SHARE * len(texts))
        self.near = {
            str(words[word]): self._around(places[word])
            for word in np.flatnonzero(usable & (counts <= MAX_HITS * holders))
        }
        self._kernels: dict[str, np.ndarray] = {}

    def kernel(self, word: str) -> np.ndarray:
        if word not in self._kernels:
            self._kernels[word] = (self.near[word] @ self.near[word].T).toarray()
        return self._kernels[word]

    def start_kernel(self, tokens: int) -> np.ndarray:
        start = self._holding(np.flatnonzero(self._position < tokens))
        return np.asarray((start @ start.T).toarray())

    def _around(self, places: np.ndarray) -> csr_array:
        near = places[:, None] + np.arange(-TOKENS_BEFORE, TOKENS_AFTER)
        near = near.clip(0, len(self._report) - 1)
        return self._holding(near[self._report[near] == self._report[places, None]])

    def _holding(self, places: np.ndarray) -> csr_array:
        """Rows of unit length, or of none."""
        columns, distinct = pd.factorize(self._runs[places].ravel())
        cells = np.repeat(self._report[places], self._runs.shape[1]), columns
        held = csr_array((np.ones(len(columns), "f4"), cells), shape=(self._count, len(distinct)))
        sizes = np.diff(held.indptr)
        held.data[:] = np.repeat(1 / np.sqrt(np.maximum(sizes, 1)), sizes)
        return held


def _targets(labels: np.ndarray) -> np.ndarray:
    """A standardised column for each label, so that a rare one counts."""
    columns = (labels[:, None] == np.unique(labels)).astype(float)
    return np.asarray((columns - columns.mean(axis=0)) / columns.std(axis=0))


def _choose_terms(
    contexts: _Contexts, rows: np.ndarray, labels: np.ndarray, hinted: set[str], max_tokens: int
) -> tuple[str, ...]:
    if len(np.unique(labels)) < 2:
        return ()
    targets = _targets(labels)
    agreement = {word: _agreement(near[rows], targets) for word, near in contexts.near.items()}
    shortlist = sorted(agreement, key=lambda word: -agreement[word])[:SHORTLIST]
    among = np.ix_(rows, rows)
    candidates = [*shortlist, *sorted(hinted & agreement.keys())]
    kernels = {word: contexts.kernel(word)[among] for word in candidates}
    chance = CHANCE_GAIN / len(rows)

    terms: list[str] = []
    together, reached = np.zeros((len(rows), len(rows))), -chance
    while kernels and len(terms) < MAX_TERMS:
        scale = np.sqrt(len(terms) + 1)
        scores = {word: _explained((together + kernels[word]) / scale, targets) for word in kernels}
        merit = {word: score - chance * (word not in hinted) for word, score in scores.items()}
        best = max(merit, key=merit.__getitem__)
        if merit[best] <= reached:
            break
        terms.append(best)
        together, reached = together + kernels.pop(best), scores[best]
    # The best of many words looks better than it is.
    doubt = chance * (1 if hinted.intersection(terms) else 3)
    start = _explained(contexts.start_kernel(max_tokens)[among], targets)
    return tuple(terms) if reached - doubt > start else ()


def _agreement(near: csr_array, targets: np.ndarray) -> float:
    """Quick and rough: how well the other reports' labels, weighed by likeness, give one's own."""
    present = np.diff(near.indptr)[:, None] > 0
    vote = near @ (near.T @ targets) - present * targets
    vote -= vote.mean(axis=0)
    return float(np.vdot(vote, targets) / (np.linalg.norm(vote) + 1e-9))


def _explained(kernel: np.ndarray, targets: np.ndarray) -> float:
    """The share of the variance that ridge regression explains, for a report left out."""
    inverse = np.linalg.inv(kernel + 1 + PENALTY * np.eye(len(kernel)))
    residuals = inverse @ targets / inverse.diagonal()[:, None]
    return float(1 - np.square(residuals).sum() / np.square(targets).sum())
