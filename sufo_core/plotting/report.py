"""A report as HTML, in its own layout, with its marks."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import pairwise

import numpy as np

from sufo_core.corpus.reports import report_parts
from sufo_core.reading.focus import Span

READ, EVIDENCE, HIT = 1, 2, 4
CLASSES = {READ: "read", EVIDENCE: "telling", READ | EVIDENCE: "read telling"}


@dataclass(frozen=True)
class Marks:
    hits: Sequence[Span] = ()  # each becomes one <mark>
    read: Sequence[Span] = ()
    evidence: Sequence[Span] = ()  # the words that state the likeliest label


def marked_report(text: str, marks: Marks) -> str:
    """Needs `white-space: pre-wrap`."""
    return _html(text, _flags(text, marks))


def marked_pair(titles: Sequence[str], text: str, second: int, marks: Marks) -> str:
    """The two texts of a pair side by side, each under its title."""
    flags = _flags(text, marks)
    sides = (
        f'<div><b class="part">{escape(title)}</b>{_html(part, flags[offset:][: len(part)])}</div>'
        for title, part, offset in zip(titles, report_parts(text, second), (0, second), strict=True)
    )
    return f'<div class="sides">{"".join(sides)}</div>'


def _flags(text: str, marks: Marks) -> np.ndarray:
    flags = np.zeros(len(text), dtype=np.int8)
    for flag, spans in {READ: marks.read, EVIDENCE: marks.evidence, HIT: marks.hits}.items():
        for start, end in spans:
            flags[start:end] |= flag
    return flags


def _html(text: str, flags: np.ndarray) -> str:
    pieces, in_hit = [], False
    edges = np.flatnonzero(np.diff(flags, prepend=-1, append=-1)).tolist()
    for start, end in pairwise(edges):
        if bool(flags[start] & HIT) != in_hit:
            in_hit = not in_hit
            pieces.append("<mark>" if in_hit else "</mark>")
        # As an entity, a line break survives the tidying of white space that Streamlit does.
        piece = escape(text[start:end]).replace("\n", "&#10;")
        look = CLASSES.get(int(flags[start]) & ~HIT)
        pieces.append(f'<span class="{look}">{piece}</span>' if look else piece)
    return "".join(pieces) + ("</mark>" if in_hit else "")
