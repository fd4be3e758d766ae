"""Chooses the spans of a report that a model reads, within a token budget."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

Span = tuple[int, int]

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


def find_hits(text: str, focus: Sequence[str]) -> list[list[Span]]:
    """Each focus term's places in the text, in any letter case and across line breaks."""
    patterns = (r"\s+".join(map(re.escape, term.split())) for term in focus)
    return [[hit.span() for hit in re.finditer(pattern, text, re.I)] for pattern in patterns]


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
    focus: Sequence[str],
    budgets: Sequence[Budget],
    seconds: Sequence[int] | None = None,
) -> list[list[Span]]:
    """For each text: all of it if it fits, else passages around the hits, else its start.

    `seconds` says where each pair's second part starts. A part has half the budget, and
    whatever the other leaves.
    """
    vocabulary = list({GAP}.union(*(WORD.findall(text) for text in texts)))
    position = {word: index for index, word in enumerate(vocabulary)}
    prices = np.array([budget.count(vocabulary) for budget in budgets]).T
    limits = np.array([budget.tokens for budget in budgets])
    passages = []
    for text, second in zip(texts, seconds or [0] * len(texts), strict=True):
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
            windows = [] if (own <= share).all() else list(_windows(part, focus, starts, ends))
            chosen = _spend(
                windows or [range(len(starts))], costs[offset], prices[position[GAP]], share
            )
            edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
            spans += [(offset + starts[first], offset + ends[stop - 1]) for first, stop in edges]
        passages.append(spans)
    return passages


def _windows(
    text: str, focus: Sequence[str], starts: list[int], ends: list[int]
) -> Iterator[list[int]]:
    """The words around each hit, hit first. Terms take turns, so that a rare one is read."""
    for turn in zip_longest(*find_hits(text, focus)):
        for start, end in filter(None, turn):
            hit = bisect_right(ends, start)
            first = min(hit, bisect_left(starts, start - CHARACTERS_BEFORE))
            stop = bisect_left(starts, end + CHARACTERS_AFTER)
            yield [*range(hit, stop), *range(hit - 1, first - 1, -1)]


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
