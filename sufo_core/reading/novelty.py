"""How unlike the training reports a text is, by the words that it dwells on and those it lacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sufo_core.reading.ngrams import MAX_CHARACTERS, Vocabulary, sample_rows
from sufo_core.reading.words import Words, batches, split_words

# A word is known if this many reports hold it, which also keeps a patient's name out.
FEWEST_HOLDERS = 3
SHORTEST_WORD = 4
# A word that stands once may be a slip of the scanner. One that is repeated is the topic.
FIRST_MENTION = 0.05
# A word's share of the reports, to this power, is how much it is missed.
MISSING_POWER = 8
TYPICAL, HIGH = 0.5, 0.85  # the quantiles that put the two signs on one scale


@dataclass(frozen=True, eq=False)
class KnownWords:
    hashes: np.ndarray  # (words,)
    shares: np.ndarray  # (words,), of the training reports that hold each

    @classmethod
    def learn(cls, texts: Sequence[str]) -> Self:
        sample, held = [texts[row] for row in sample_rows(texts, MAX_CHARACTERS)], []
        for batch in batches(sample):
            held.append(_mentions(split_words(sample[batch]))[1])
        hashes, holders = np.unique(np.concatenate(held), return_counts=True)
        is_known = holders >= FEWEST_HOLDERS
        return cls(hashes[is_known], holders[is_known] / len(sample))

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.hashes)

    def signs(self, words: Words) -> np.ndarray:
        """(texts, 2): how much of a text's topic is unknown, and of the usual words is lacking."""
        rows, hashes, counts = _mentions(words)
        columns, texts = self._vocabulary.columns(hashes), len(words.bounds) - 1
        weights, missed = counts - 1 + FIRST_MENTION, np.append(self.shares**MISSING_POWER, 0)
        known = np.bincount(rows, weights * (columns >= 0), texts)
        unknown = 1 - known / np.bincount(rows, weights, texts).clip(1e-9)
        lacking = 1 - np.bincount(rows, missed[columns], texts) / max(missed.sum(), 1e-300)
        return np.stack([unknown, lacking], axis=1)


def novelty(signs: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """(texts,), from their signs (texts, 2) and those of held-out reports (reports, 2).

    Unknown words count alone. Lacking ones only add to them, since a short report lacks many.
    """
    typical, high = np.quantile(usual, [TYPICAL, HIGH], axis=0)
    scaled = (signs - typical) / (high - typical + 0.01)
    return np.asarray(np.maximum(scaled[:, 0], scaled.sum(axis=1) / np.sqrt(2)))


def _mentions(words: Words) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each text's distinct words: the text's row, the word's hash, and how often it stands."""
    lengths, rows = words.ends - words.starts, words.rows
    is_long = lengths >= SHORTEST_WORD
    # In a script without spaces each character is a word, and none is long.
    has_long = np.bincount(rows, is_long) > 0.1 * np.bincount(rows)
    used = ~words.is_number & (is_long | ~has_long[rows])
    rows, hashes = rows[used], words.hashes[used]
    _, first, counts = np.unique(
        hashes + rows.astype(np.uint64), return_index=True, return_counts=True
    )
    return rows[first], hashes[first], counts
