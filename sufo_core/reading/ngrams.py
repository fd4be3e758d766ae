"""Which runs of one to three words each text holds."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from sufo_core.reading.focus import Span
from sufo_core.reading.words import BASE, Words, batches, mix, split_words

LONGEST = 3
MIN_REPORTS = 2  # that hold an n-gram of a vocabulary
MAX_NGRAMS, MAX_CHARACTERS = 300_000, 20_000_000  # of a vocabulary, and that it is learned from
ANY_NUMBER = np.uint64(1)


def ngram_hashes(words: Words, *, any_number: bool = False) -> np.ndarray:
    """(LONGEST, words): the n-grams that start at each word, or 0 where its text ends too soon.

    With `any_number`, n-grams that differ only in their numbers get the same hash.
    """
    hashes = np.where(words.is_number, ANY_NUMBER, words.hashes) if any_number else words.hashes
    room = np.repeat(words.bounds[1:], np.diff(words.bounds)) - np.arange(len(hashes))
    found = [hashes]
    for more in range(1, LONGEST):
        found.append(mix(found[-1] * np.uint64(BASE) + np.roll(hashes, -more)) * (room > more))
    return np.stack(found)


def has_word(words: Words) -> np.ndarray:
    """(LONGEST, words): whether each n-gram holds anything but numbers."""
    return ~np.logical_and.accumulate([np.roll(words.is_number, -more) for more in range(LONGEST)])


def sample_rows(texts: Sequence[str], characters: int) -> np.ndarray:
    """In order, a seeded sample of the texts that has about so many characters, or all of them."""
    order = np.random.default_rng(0).permutation(len(texts))
    lengths = np.array([len(texts[row]) for row in order], dtype=int)
    return np.sort(order[lengths.cumsum() - lengths < characters])


class Vocabulary:
    """The n-grams that stand for the columns of a matrix."""

    def __init__(self, hashes: np.ndarray) -> None:
        self.hashes = hashes
        self._index = pd.Index(hashes)

    @classmethod
    def learn(cls, texts: Sequence[str]) -> Self:
        """The n-grams that several of the texts hold. A large corpus is sampled."""
        sample, held = [texts[row] for row in sample_rows(texts, MAX_CHARACTERS)], []
        for batch in batches(sample):
            words = split_words(sample[batch])
            by_text = np.split(ngram_hashes(words), words.bounds[1:-1], axis=1)
            held += [pd.unique(own.ravel()) for own in by_text]
        hashes, counts = np.unique(np.concatenate(held), return_counts=True)
        kept = np.flatnonzero((counts >= MIN_REPORTS) & (hashes != 0))
        return cls(hashes[np.sort(kept[np.argsort(-counts[kept], kind="stable")[:MAX_NGRAMS]])])

    def columns(self, hashes: np.ndarray) -> np.ndarray:
        """The column of each hash, in the same shape, or -1 where it has none."""
        return np.asarray(self._index.get_indexer(pd.Index(hashes.ravel()))).reshape(hashes.shape)

    def presence(self, texts: Sequence[str]) -> csr_array:
        """(texts, n-grams), with 1 where the text holds the n-gram."""
        parts = [self.presence_in(split_words(texts[batch])) for batch in batches(texts)]
        return csr_array(vstack(parts, format="csr"))

    def places(self, text: str) -> list[tuple[int, Span]]:
        """The column and the characters of each n-gram that stands in a text."""
        words = split_words([text])
        columns = self.columns(ngram_hashes(words))
        more, first = np.nonzero(columns >= 0)
        spans = zip(words.starts[first].tolist(), words.ends[first + more].tolist(), strict=True)
        return list(zip(columns[more, first].tolist(), spans, strict=True))

    def presence_in(self, words: Words) -> csr_array:
        """The same, for texts that are split already."""
        columns = self.columns(ngram_hashes(words))
        more, first = np.nonzero(columns >= 0)
        cells = words.rows[first].astype(np.int32), columns[more, first].astype(np.int32)
        shape = len(words.bounds) - 1, len(self.hashes)
        held = csr_array((np.ones(len(first), np.float32), cells), shape=shape)
        held.data[:] = 1
        return held
