"""The reader: what a task's models are given of any report."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sufo_core.reading.cues import Cues
from sufo_core.reading.focus import Focus, Span, find_hits
from sufo_core.reading.passages import GAP, Budget, choose_passages, model_input
from sufo_core.reading.words import Words, batches, mend_slips, split_words

WORDS_BEFORE, WORDS_AFTER = 4, 5  # the middle of a cue
WORDS_BEFORE_TERM, WORDS_AFTER_TERM = 3, 9
# In words for each of `max_tokens`. Cues add passages up to the first, and focus terms up to the
# second, which is also the longest report that is read whole.
CUE_WORDS, MOST_WORDS = 0.32, 0.55
WEAKEST = 0.08  # of a report's best place: a weaker one only distracts
FAINT = 0.1  # of the reader's best cue: a report with no stronger one hardly states the finding
REPEATED = 0.4  # what a cue counts each further time
# Perturbed readings: the spread of the logarithm of a cue's weight, and of a passage's edges.
CUE_NOISE, PLACE_NOISE, EDGE_NOISE = 0.7, 0.3, 2
SHORTEST_READING = 0.3  # of the usual words; a perturbed one lies between this and all of them
LETTER_BY_DIGIT = re.compile(r"(?<=[^\W\d])(?=\d)|(?<=\d)(?=[^\W\d])")
RULED_LINE = re.compile(r"([^\w\s])\W{3,}")


@dataclass(frozen=True)
class Reader:
    """Without `cues`, it reads around the focus terms or else from the start, as typed."""

    max_tokens: int
    terms: tuple[str, ...] = ()
    cues: Cues | None = None
    start: str | None = None  # the words that it reads from, where a report has them
    lowercase: bool = False

    @property
    def cut_at(self) -> int | None:
        """In tokens. Passages around cues are counted in words, so that any model gets the same."""
        return self.max_tokens if self.cues else None

    def passages(
        self,
        texts: Sequence[str],
        budgets: Callable[[], Sequence[Budget]],
        seconds: Sequence[int] | None = None,
    ) -> list[list[Span]]:
        """Each text's passages, in the order that the models read them."""
        if self.cues:
            return [places.read() for places in self.places(texts)]
        skips = [0] * len(texts)
        if self.start and not any(seconds or ()):
            skips = [min(find_hits(text, [self.start])[0], default=(0, 0))[0] for text in texts]
        texts = [text[skip:] for text, skip in zip(texts, skips, strict=True)]
        hits = list(map(Focus(self.terms).hits, texts))
        chosen = choose_passages(texts, hits, list(map(self._as_read, budgets())), seconds)
        return [
            [(start + skip, end + skip) for start, end in spans]
            for spans, skip in zip(chosen, skips, strict=True)
        ]

    def places(self, texts: Sequence[str]) -> Iterator["Places"]:
        """Where the cues and the focus terms stand in each text."""
        cues = self.cues or Cues(np.empty(0, np.uint64), np.empty(0))
        for batch in batches(texts):
            words = split_words(texts[batch])
            weights, general = cues.weigh(words)
            for row, text in enumerate(texts[batch]):
                yield Places(self, text, words, row, weights, general)

    def model_input(self, text: str, spans: Sequence[Span], second: int = 0) -> tuple[str, ...]:
        parts = (_spelled_out(text, spans),) if self.cues else model_input(text, spans, second)
        return tuple(map(str.lower, parts)) if self.lowercase else parts

    def to_json(self) -> str:
        """Cues are kept as hashes, so this spells out no words of a report."""
        cues = self.cues and [self.cues.hashes.tolist(), self.cues.weights.tolist()]
        return json.dumps(vars(self) | {"cues": cues})

    @classmethod
    def from_json(cls, saved: str) -> Self:
        fields = json.loads(saved)
        if cues := fields["cues"]:
            fields["cues"] = Cues(np.array(cues[0], np.uint64), np.array(cues[1], float))
        return cls(**fields | {"terms": tuple(fields["terms"])})

    def _as_read(self, budget: Budget) -> Budget:
        if not self.lowercase:
            return budget
        return Budget(budget.tokens, lambda words: budget.count(list(map(str.lower, words))))


class Places:
    """One report's cues and focus terms, from which its passages are chosen."""

    def __init__(
        self,
        reader: Reader,
        text: str,
        words: Words,
        row: int,
        weights: np.ndarray,
        general: np.ndarray,
    ) -> None:
        """`weights` and `general` are as `Cues.weigh` gives them for all of `words`."""
        own = slice(*words.bounds[row : row + 2])
        self.text, self._starts, self._ends = text, words.starts[own], words.ends[own]
        more, first = np.nonzero(weights[:, own])
        self._middles, self._weights = first + more // 2, weights[:, own][more, first]
        self._cues = np.unique(general[:, own][more, first], return_inverse=True)[1]
        hits = [start for start, _ in Focus(reader.terms).hits(text)]
        self._terms = np.searchsorted(self._ends, hits, side="right").tolist()
        self._max_tokens = reader.max_tokens
        self._faint = FAINT * reader.cues.weights.max(initial=0) if reader.cues else 0

    @property
    def is_short(self) -> bool:
        """Whether it is read whole."""
        return len(self._starts) <= MOST_WORDS * self._max_tokens

    @property
    def is_found(self) -> bool:
        """Whether it holds a focus term, or a cue that is not faint."""
        return bool(self._terms) or bool(self._weights.max(initial=0) > self._faint)

    def read(self, rng: np.random.Generator | None = None) -> list[Span]:
        """The passages, best first. With `rng`, a perturbed choice of them, to train on."""
        if self.is_short:
            return [(0, len(self.text))]
        turns = np.zeros(len(self._starts), int)  # in which each word was taken, or 0
        words = self._max_tokens * (rng.uniform(SHORTEST_READING, 1) if rng else 1)
        self._take_cues(turns, CUE_WORDS * words, rng)
        for word in self._terms:
            if np.count_nonzero(turns) >= MOST_WORDS * words:
                break
            _take(turns, word - WORDS_BEFORE_TERM, word + WORDS_AFTER_TERM)
        if not turns.any():
            _take(turns, 0, int(MOST_WORDS * words))
        runs = np.flatnonzero(np.diff(turns > 0, prepend=False, append=False)).reshape(-1, 2)
        in_order = sorted(runs.tolist(), key=lambda run: turns[run[0] : run[1]].min())
        return [(int(self._starts[first]), self._end(stop - 1)) for first, stop in in_order]

    def _take_cues(self, turns: np.ndarray, words: float, rng: np.random.Generator | None) -> None:
        weights, best = self._weights.copy(), 0.0
        if rng:
            by_cue, by_place = rng.normal(size=(2, len(weights)))
            weights *= np.exp(CUE_NOISE * by_cue[self._cues] + PLACE_NOISE * by_place)
        while weights.any() and np.count_nonzero(turns) < words:
            at_word = np.bincount(self._middles, weights, len(turns))
            scores = np.convolve(at_word, (0.5, 1, 0.5), "same") * (at_word > 0)
            middle = int(scores.argmax())
            best = max(best, scores[middle])
            if scores[middle] < WEAKEST * best:
                return
            before, after = rng.integers(-EDGE_NOISE, EDGE_NOISE + 1, 2) if rng else (0, 0)
            _take(turns, middle - WORDS_BEFORE - before, middle + WORDS_AFTER + after)
            is_read = (turns[self._middles] > 0) & (weights > 0)
            weights[np.bincount(self._cues, is_read)[self._cues] > 0] *= REPEATED
            weights[is_read] = 0

    def _end(self, word: int) -> int:
        """With a sign that follows it, such as the minus of a negative stain."""
        end = int(self._ends[word])
        return end + bool(re.match(r"[^\w\s]", self.text[end : end + 1]))


def _spelled_out(text: str, spans: Sequence[Span]) -> str:
    passages = (RULED_LINE.sub(r"\1 ", mend_slips(text[start:end])) for start, end in spans)
    # A tokenizer would give the 3 of pT3 another token than the 3 of "stage 3".
    return " ".join(LETTER_BY_DIGIT.sub(" ", f" {GAP} ".join(passages)).split())


def _take(turns: np.ndarray, first: int, last: int) -> None:
    window = turns[max(first, 0) : last + 1]
    window[window == 0] = turns.max() + 1
