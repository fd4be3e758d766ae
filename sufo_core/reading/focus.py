"""Finds a task's focus terms and learned phrases in a report."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest

import regex

from sufo_core.config.training import term_pattern
from sufo_core.errors import SufoError
from sufo_core.reading.words import mend_slips

Span = tuple[int, int]

# One slip turns a shorter word into too many real ones.
MIN_LETTERS_FOR_SLIPS = 6
# Unlike the usual pattern, this keeps lone digits and signs: findings are often written in them.
TOKEN = r"\w+|[^\w\s]"
ANY_NUMBER, NUMBER = "#", r"(?:\d+(?:\.\d+)?|(?<![a-z])(?:i{1,3}|iv)(?![a-z]))"
PATTERN_SECONDS = 2  # in one report


@dataclass(frozen=True)
class Focus:
    terms: tuple[str, ...] = ()  # as the study file gives them
    learned: tuple[str, ...] = ()  # phrases in lower case, where # is any number

    def hits(self, text: str) -> list[Span]:
        """In the order to read them. Terms take turns, so that a rare one is read."""
        found = _in_turns([_term_places(term, text) for term in self.terms])
        found += _in_turns([list(find_slips(text, term)) for term in self.terms])
        if self.learned:
            mended = mend_slips(text)
            for start, end in _in_turns([_places(_phrase(one), mended) for one in self.learned]):
                if not any(low < end and start < high for low, high in found):
                    found.append((start, end))
        return found


def find_hits(text: str, terms: Sequence[str]) -> list[list[Span]]:
    """Each term's places in the text, in any letter case and across line breaks."""
    return [_places(_literal(term), text) for term in terms]


def shared_words(text: str, second: int) -> list[Span]:
    """The places of the words that stand in both parts of a pair."""
    words = [(word[0].lower(), word.span()) for word in re.finditer(r"\w+", text)]
    first = {word for word, (start, _) in words if start < second}
    both = {word for word, (start, _) in words if start >= second and word in first}
    return [span for word, span in words if word in both]


def find_slips(text: str, term: str) -> Iterator[Span]:
    """Where a term stands with one character wrong, lost or added, or with rn for m."""
    term = " ".join(term.split())
    if len(term) < MIN_LETTERS_FOR_SLIPS or not term.replace(" ", "").isalpha():
        return
    halves, slipped, exact = _slip_patterns(term)
    reached = 0
    # A slip spares one half of the term, and halves are found far faster.
    for half in halves.finditer(text):
        if half.start() < reached:
            continue
        low, high = max(reached, half.start() - len(term)), half.end() + len(term)
        if found := exact.search(text, low, high):
            reached = found.end()
        elif near := slipped.search(text, low, high):
            reached = near.end()
            yield near.span()


@lru_cache(maxsize=256)
def _slip_patterns(term: str) -> tuple[re.Pattern[str], regex.Pattern[str], re.Pattern[str]]:
    middle = len(term) // 2
    halves = "|".join(_literal(half).pattern for half in (term[:middle], term[middle:]))
    shapes = _literal(term.lower()).pattern.replace("m", "(?:m|rn)")
    # Only from a word's start: the inside of a longer word would pass for many a term.
    slipped = regex.compile(rf"\m(?:{shapes}){{e<=1}}", regex.I | regex.BESTMATCH)
    return re.compile(halves, re.I), slipped, _literal(term)


@lru_cache(maxsize=256)
def _literal(term: str) -> re.Pattern[str]:
    return re.compile(r"\s+".join(map(re.escape, term.split())), re.I)


@lru_cache(maxsize=256)
def _phrase(phrase: str) -> re.Pattern[str]:
    words = [NUMBER if word == ANY_NUMBER else re.escape(word) for word in phrase.split()]
    # Letters end where a digit begins, and the scripts that have no spaces end anywhere.
    before, after = (
        rf"(?{side}![^\W\d_\u3040-\u9fff])" if letter.isalpha() and letter < "\u3040" else ""
        for side, letter in (("<", phrase[0]), ("", phrase[-1]))
    )
    return re.compile(before + r"[\W_]*".join(words) + after, re.I)


def _term_places(term: str, text: str) -> list[Span]:
    if pattern := term_pattern(term):
        try:
            hits = pattern.finditer(text, timeout=PATTERN_SECONDS)
            return [hit.span() for hit in hits if hit[0]]
        except TimeoutError:
            raise SufoError(f"The focus pattern {term} takes too long. Make it simpler.") from None
    return _places(_literal(term), text)


def _places(pattern: re.Pattern[str], text: str) -> list[Span]:
    return [hit.span() for hit in pattern.finditer(text)]


def _in_turns(by_term: list[list[Span]]) -> list[Span]:
    return [span for turn in zip_longest(*by_term) for span in turn if span]
