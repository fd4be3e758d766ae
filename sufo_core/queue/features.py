"""Three ways to cut a text into features, each of which survives what defeats the others.

Word n-grams are exact. Skip-grams allow other words in between, as in "grade (of 4): 3".
Character n-grams ignore spaces, which text recognition drops and adds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from sufo_core.reading.ngrams import Vocabulary, ngram_hashes
from sufo_core.reading.words import BASE, Words, batches, mend_slips, split_words

LONGEST_SKIP = 5  # in words, from the first of a skip-gram to the second
CHARACTER_LENGTHS = (4, 7, 11)
MIN_REPORTS = 3  # that hold a feature of a vocabulary


@dataclass(frozen=True)
class Occurrences:
    """Every place where a feature stands in some texts. Each array is (places,)."""

    hashes: np.ndarray
    rows: np.ndarray
    starts: np.ndarray  # in characters of the row's text
    ends: np.ndarray
    n_texts: int

    def presence(self, vocabulary: Vocabulary) -> csr_array:
        """(texts, features), with 1 where the text holds the feature."""
        columns = vocabulary.columns(self.hashes)
        cells = self.rows[columns >= 0], columns[columns >= 0].astype(np.int32)
        shape = self.n_texts, len(vocabulary.hashes)
        held = csr_array((np.ones(len(cells[0]), np.float32), cells), shape=shape)
        held.data[:] = 1
        return held


def occurrences(texts: Sequence[str]) -> Iterator[tuple[slice, list[Occurrences]]]:
    """For each batch of the texts: its word n-grams, its skip-grams and its character n-grams."""
    for batch in batches(texts):
        words = split_words(texts[batch])
        by_words = words.rows, words.starts, words.ends, len(words.bounds) - 1
        pairs = {
            more: words.hashes * np.uint64(BASE) + np.roll(words.hashes, -more)
            for more in range(1, LONGEST_SKIP + 1)
        }
        kinds = [
            _within_texts(dict(enumerate(ngram_hashes(words))), *by_words),
            _within_texts(pairs, *by_words),
            _character_ngrams(texts[batch], words),
        ]
        yield batch, kinds


def learn_features(texts: Sequence[str]) -> list[tuple[Vocabulary, csr_array]]:
    """For each kind: the features that several texts hold, and their presence (texts, features)."""
    by_batch = [
        [(kind.hashes, kind.rows + np.int32(batch.start)) for kind in kinds]
        for batch, kinds in occurrences(texts)
    ]
    learned = []
    for kind in zip(*by_batch, strict=True):
        hashes, rows = map(np.concatenate, zip(*kind, strict=True))
        columns, distinct = pd.factorize(hashes)
        cells, shape = (rows, columns.astype(np.int32)), (len(texts), len(distinct))
        held = csr_array((np.ones(len(rows), bool), cells), shape=shape)
        common = np.flatnonzero(np.bincount(held.indices, minlength=shape[1]) >= MIN_REPORTS)
        learned.append((Vocabulary(distinct[common]), held[:, common].astype(np.float32)))
    return learned


def _character_ngrams(texts: Sequence[str], words: Words) -> Occurrences:
    lengths = words.ends - words.starts
    rows = np.repeat(words.rows, lengths)
    places = np.arange(lengths.sum()) + np.repeat(words.ends - lengths.cumsum(), lengths)
    whole = "".join(map(mend_slips, texts)).encode("utf-32-le", "surrogatepass")
    offsets = np.cumsum([0, *map(len, texts)])
    # This bit is all that tells the two cases of a Latin letter apart.
    codes = np.frombuffer(whole, np.uint32)[places + offsets[rows]].astype(np.uint64) | 32
    running, hashes = codes, {}
    for more in range(1, max(CHARACTER_LENGTHS)):
        running = running * np.uint64(BASE) + np.roll(codes, -more)
        if more + 1 in CHARACTER_LENGTHS:
            hashes[more] = running
    return _within_texts(hashes, rows, places, places + 1, len(texts))


def _within_texts(
    hashes: dict[int, np.ndarray],
    rows: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    n_texts: int,
) -> Occurrences:
    """Drop the features that run on into the next text.

    `hashes[more]` holds, for each word or character, the feature that ends so many further on.
    """
    parts = []
    for more, own in hashes.items():
        first = np.flatnonzero(rows[more:] == rows[: max(len(rows) - more, 0)])
        parts.append((own[first], rows[first].astype(np.int32), starts[first], ends[first + more]))
    found, in_rows, found_starts, found_ends = map(np.concatenate, zip(*parts, strict=True))
    return Occurrences(found, in_rows, found_starts, found_ends, n_texts)
