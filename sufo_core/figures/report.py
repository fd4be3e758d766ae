"""A report as HTML, in its own layout, with focus hits and the passages that were read."""

from collections.abc import Sequence
from html import escape
from itertools import pairwise

import numpy as np

from sufo_core.corpus.passages import Span, find_hits
from sufo_core.corpus.reports import report_parts

READ, HIT = 1, 2


def marked_report(text: str, focus: Sequence[str], passages: Sequence[Span]) -> str:
    """Needs `white-space: pre-wrap`. Each hit is one <mark>; read text has the class `read`."""
    marks = np.zeros(len(text), dtype=np.int8)
    for start, end in passages:
        marks[start:end] = READ
    for hits in find_hits(text, focus):
        for start, end in hits:
            marks[start:end] |= HIT

    pieces, in_hit = [], False
    edges = np.flatnonzero(np.diff(marks, prepend=-1, append=-1)).tolist()
    for start, end in pairwise(edges):
        if bool(marks[start] & HIT) != in_hit:
            in_hit = not in_hit
            pieces.append("<mark>" if in_hit else "</mark>")
        # As an entity, a line break survives the tidying of white space that Streamlit does.
        piece = escape(text[start:end]).replace("\n", "&#10;")
        pieces.append(f'<span class="read">{piece}</span>' if marks[start] & READ else piece)
    return "".join(pieces) + ("</mark>" if in_hit else "")


def marked_pair(
    titles: Sequence[str], text: str, second: int, focus: Sequence[str], passages: Sequence[Span]
) -> str:
    """The two texts of a pair, each under its title."""
    pieces = []
    for title, part, offset in zip(titles, report_parts(text, second), (0, second), strict=True):
        own = [(start - offset, end - offset) for start, end in passages if start >= offset]
        pieces.append(f'<b class="part">{escape(title)}</b>{marked_report(part, focus, own)}')
    return "".join(pieces)
