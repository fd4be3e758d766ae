"""Learns the n-grams that a task's finding is stated in, and how much each one says."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from sufo_core.reading.linear import fit_binary
from sufo_core.reading.ngrams import Vocabulary, has_word, ngram_hashes
from sufo_core.reading.words import Words, batches, split_words

SHORTLIST = 200  # n-grams that compete to explain one label
# Each fit lacks some n-grams, so that a second way to say a thing gets a weight too.
FITS, LEFT_OUT = 3, 0.3
OTHER_NUMBER = 0.6  # what a cue counts with another number in it: pT4, where pT3 was learned
# Of the strongest cue: what a label's name counts, and what a part of it counts of that.
NAME, PART_OF_NAME = 0.4, 0.4
SHORTEST_NAME_WORD = 4


@dataclass(frozen=True, eq=False)
class Cues:
    hashes: np.ndarray  # (cues,), of n-grams, some with any number in them
    weights: np.ndarray  # (cues,), above 0

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.hashes)

    def weigh(self, words: Words) -> tuple[np.ndarray, np.ndarray]:
        """Each n-gram's weight and its hash with any number, both (LONGEST, words)."""
        exact, general = ngram_hashes(words), ngram_hashes(words, any_number=True)
        weights = np.append(self.weights, 0)
        found, differs = weights[self._vocabulary.columns(exact)], exact != general
        others = weights[self._vocabulary.columns(general[differs])]
        found[differs] = np.maximum(found[differs], others)
        return found, general


def learn_cues(
    texts: Sequence[str], labels: np.ndarray, parts: np.ndarray, n_parts: int, names: Sequence[str]
) -> list[Cues]:
    """For each part, the cues that the other parts' reports teach; and last, the mean of those.

    `labels` and `parts` are indices (texts,). The task's and labels' `names` need no teaching.
    """
    vocabulary = Vocabulary.learn(texts)
    presence = vocabulary.presence(texts)
    weights = [
        _label_weights(presence[parts != part], labels[parts != part]) for part in range(n_parts)
    ]
    weights.append(np.mean(weights, axis=0))
    general, counts = _survey(texts, vocabulary)
    named = _name_weights(names, vocabulary)
    # A word that stands all over a report, as the organ's name does, points nowhere.
    named *= np.minimum(1, 2 * presence.sum(axis=0) / counts)
    return [
        _with_other_numbers(vocabulary.hashes, general, own + named * (own.max(initial=0) or 1))
        for own in weights
    ]


def _label_weights(presence: csr_array, labels: np.ndarray) -> np.ndarray:
    """(n-grams,): the size of each L1 weight, times how surely the n-gram goes with the label."""
    weights, holders = np.zeros(presence.shape[1]), presence.sum(axis=0)
    usable, present = np.flatnonzero(holders >= 2), np.unique(labels)
    by_column, holders = presence[:, usable].tocsc(), holders[usable]
    for label in present if len(present) > 2 else present[1:]:
        is_label = labels == label
        share, spread = is_label.mean(), holders * (1 - holders / len(labels))
        excess = by_column.T @ is_label.astype(np.float32) - share * holders
        z_scores = excess / np.sqrt(spread * share * (1 - share) + 1)
        # With more labels, what speaks against one is found as a cue for another.
        z_scores = z_scores.clip(0) if len(present) > 2 else np.abs(z_scores)
        shortlist = np.argsort(-z_scores, kind="stable")[:SHORTLIST]
        for kept in np.random.default_rng(label).random((FITS, len(shortlist))) > LEFT_OUT:
            own = shortlist[kept]
            coef, _ = fit_binary(by_column[:, own].tocsr(), is_label, tolerance=1e-2)
            weights[usable[own]] += np.abs(coef) * z_scores[own] / FITS
    return weights


def _survey(texts: Sequence[str], vocabulary: Vocabulary) -> tuple[np.ndarray, np.ndarray]:
    """For each n-gram: its hash with any number, or 0 if it is only numbers; and its count."""
    general, counts = np.zeros_like(vocabulary.hashes), np.zeros(len(vocabulary.hashes))
    for batch in batches(texts):
        words = split_words(texts[batch])
        columns = vocabulary.columns(ngram_hashes(words))
        is_kept = (columns >= 0) & has_word(words)
        general[columns[is_kept]] = ngram_hashes(words, any_number=True)[is_kept]
        counts += np.bincount(columns[columns >= 0], minlength=len(counts))
    return general, counts


def _name_weights(names: Sequence[str], vocabulary: Vocabulary) -> np.ndarray:
    """(n-grams,), as shares of the strongest cue."""
    words = split_words(names)
    columns = vocabulary.columns(ngram_hashes(words))
    columns[0, words.ends - words.starts < SHORTEST_NAME_WORD] = -1
    more, first = np.nonzero(columns >= 0)
    is_whole = more + 1 == np.diff(words.bounds)[words.rows[first]]
    weights = np.zeros(len(vocabulary.hashes))
    np.maximum.at(weights, columns[more, first], NAME * np.where(is_whole, 1, PART_OF_NAME))
    return weights


def _with_other_numbers(hashes: np.ndarray, general: np.ndarray, weights: np.ndarray) -> Cues:
    hashes = np.concatenate([hashes, general])
    weights = np.concatenate([weights, OTHER_NUMBER * weights])
    used = np.flatnonzero((weights > 0) & (hashes != 0))
    used = used[np.argsort(-weights[used], kind="stable")]
    distinct, first = np.unique(hashes[used], return_index=True)
    return Cues(distinct, weights[used][first])
