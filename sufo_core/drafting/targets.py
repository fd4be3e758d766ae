"""Which of a table's columns are likely the ones to predict."""

import re
from collections.abc import Sequence

import pandas as pd

from sufo_core.corpus.cells import column_key
from sufo_core.corpus.labels import MIN_REPORTS_PER_LABEL, label_key
from sufo_core.corpus.limits import MAX_LABELS
from sufo_core.drafting.answers import BY_A_MODEL, find_answers
from sufo_core.drafting.names import BOOKKEEPING, DEMOGRAPHIC, words

LABEL_NAME = re.compile(r"(gold )?(label|class|target|category)")
SCORE_NAME = re.compile(r"score|similarity|relatedness")
DATED = {"date", "time", "year", "month", "dt", "datum"}
MOST_GUESSED_LABELS = 12


def is_score(name: str) -> bool:
    return bool(SCORE_NAME.search(column_key(name))) and not _is_of_a_model(name)


def likely_labels(table: pd.DataFrame, free: Sequence[str]) -> tuple[list[str], str]:
    """Of the `free` columns; and why."""
    counts = {name: _labels_in(table[name]) for name in free}
    answered = {name for own in find_answers(table, free, ()).values() for name in own}
    answered &= {name for name in free if counts[name]}
    few = [name for name in free if 0 < counts[name] <= MOST_GUESSED_LABELS or name in answered]
    if plain := [name for name in few if LABEL_NAME.fullmatch(column_key(name))]:
        return [*plain, *sorted(answered - {*plain})], "it is named like a label"
    findings = [name for name in few if not (_is_background(name) or _is_of_a_model(name))]
    why = f"a column with 2 to {MOST_GUESSED_LABELS} values is likely a label"
    return findings or few, why + ", as is one that models answer" * bool(answered)


def _is_of_a_model(name: str) -> bool:
    return any(map(BY_A_MODEL.fullmatch, words(name)))


def _labels_in(cells: pd.Series) -> int:
    """0 if the column cannot be a task, which needs two labels that are common enough to learn."""
    spellings = cells.value_counts().drop("", errors="ignore")
    if len(spellings) > 2 * MAX_LABELS:
        return 0
    counts = spellings.groupby([label_key(str(own)) for own in spellings.index]).sum()
    is_few = len(counts) <= min(MAX_LABELS, len(cells) / 3)
    return len(counts) if is_few and (counts >= MIN_REPORTS_PER_LABEL).sum() >= 2 else 0


def _is_background(name: str) -> bool:
    """What is known of a patient or a record without reading the report."""
    return bool(words(name) & (DATED | DEMOGRAPHIC) or BOOKKEEPING.fullmatch(column_key(name)))
