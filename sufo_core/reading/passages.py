"""Chooses the spans of a report that a model reads, within a token budget."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sufo_core.reading.focus import Span

CHARACTERS_BEFORE = 20
CHARACTERS_AFTER = 60
GAP = "|"
# Long runs are cut up, so that text without spaces still fits a budget.
WORD = re.compile(r"\S{1,24}")


@dataclass(frozen=True)
class Budget:
    """How many tokens one tokenizer may spend on a report, and what each word costs it."""

    tokens: int
    count: Callable[[list[str]], list[int]]


def window(hit: Span) -> Span:
    """The characters that are read for a hit's sake."""
    return max(0, hit[0] - CHARACTERS_BEFORE), hit[1] + CHARACTERS_AFTER


def model_input(text: str, spans: Sequence[Span], second: int = 0) -> tuple[str, ...]:
    """The passages as one text or, where a pair's second part starts at `second`, as two."""
    bounds = [(0, second), (second, len(text))] if second else [(0, len(text))]
    return tuple(
        f" {GAP} ".join(
            " ".join(text[start:end].split()) for start, end in spans if low <= start < high
        )
        for low, high in bounds
    )


def choose_passages(
    texts: Sequence[str],
    hits: Sequence[Sequence[Span]],
    budgets: Sequence[Budget],
    seconds: Sequence[int] | None = None,
) -> list[list[Span]]:
    """For each text: all of it if it fits, else passages around the hits, else its start.

    Each text's `hits` are in the order to read them. `seconds` says where a pair's second part
    starts. A part has half the budget, and whatever the other leaves.
    """
    vocabulary = list({GAP}.union(*(WORD.findall(text) for text in texts)))
    position = {word: index for index, word in enumerate(vocabulary)}
    prices = np.array([budget.count(vocabulary) for budget in budgets]).T
    limits = np.array([budget.tokens for budget in budgets])
    passages = []
    for text, found, second in zip(texts, hits, seconds or [0] * len(texts), strict=True):
        parts = {0: text[:second], second: text[second:]}
        words = {offset: list(WORD.finditer(part)) for offset, part in parts.items()}
        costs = {at: prices[[position[word.group()] for word in words[at]]] for at in parts}
        total = sum(cost.sum(axis=0) for cost in costs.values())
        spans = []
        for offset, part in parts.items():
            own = costs[offset].sum(axis=0)
            share = np.maximum(limits // 2, limits - (total - own))
            starts = [word.start() for word in words[offset]]
            ends = [word.end() for word in words[offset]]
            inside = [(a - offset, b - offset) for a, b in found if 0 <= a - offset < len(part)]
            windows = [] if (own <= share).all() else list(_windows(inside, starts, ends))
            chosen = _spend(
                windows or [range(len(starts))], costs[offset], prices[position[GAP]], share
            )
            edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
            spans += [(offset + starts[first], offset + ends[stop - 1]) for first, stop in edges]
        passages.append(spans)
    return passages


def _windows(hits: Sequence[Span], starts: list[int], ends: list[int]) -> Iterator[list[int]]:
    """The words around each hit, hit first."""
    for hit in hits:
        word = bisect_right(ends, hit[0])
        first, stop = (bisect_left(starts, edge) for edge in window(hit))
        yield [*range(word, stop), *range(word - 1, min(word, first) - 1, -1)]


def _spend(
    windows: Sequence[Sequence[int]], costs: np.ndarray, gap_cost: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    """Which words are taken, in the windows' order, before a budget runs out."""
    chosen = np.zeros(len(costs), dtype=bool)
    left = limits + gap_cost
    for window in windows:
        new = np.array([word for word in window if not chosen[word]], dtype=int)
        if not len(new):
            continue
        spent = costs[new].cumsum(axis=0) + gap_cost
        affordable = (spent <= left).all(axis=1)
        chosen[new[affordable]] = True
        if not affordable.all():
            break
        left = left - spent[-1]
    return chosen
