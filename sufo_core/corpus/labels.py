"""Turns a column of typed labels into a task's labels, and says which reports are left out."""

import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from unicodedata import normalize

import numpy as np
import pandas as pd

from sufo_core.config.tasks import Task
from sufo_core.corpus.limits import MAX_LABELS
from sufo_core.errors import SufoError, some

MIN_REPORTS_PER_LABEL = 3
MAX_LABEL_CHARACTERS = 200
SCORE_BANDS = 5


@dataclass(frozen=True)
class TaskLabels:
    """Scores are cut into bands, which stand in for labels where reports are split or coloured."""

    labels: pd.Series  # report id -> label, for the reports in use
    left_out: pd.Series  # report id -> reason
    counts: dict[str, int]  # with the labels that are too rare to use
    scores: pd.Series | None = None

    @property
    def names(self) -> list[str]:
        fewest = MIN_REPORTS_PER_LABEL if self.scores is None else 1
        return [name for name, count in self.counts.items() if count >= fewest]

    @property
    def recorded(self) -> pd.Series:
        """Each report's label or score, as a reviewer is shown it."""
        return self.labels if self.scores is None else self.scores.map("{:.10g}".format)


def label_key(typed: str) -> str:
    """Equal for spellings of one label: letter case, spaces, a full stop, and 3 beside 3.0."""
    key = " ".join(normalize("NFKC", typed).casefold().split())
    return re.sub(r"^([+-]?\d+)[.,]0{1,2}$", r"\1", re.sub(r"(?<=\w)\.$", "", key))


def label_indices(labels: pd.Series, names: list[str]) -> np.ndarray:
    return pd.Index(names).get_indexer(pd.Index(labels))


def read_labels(
    name: str, task: Task, typed: pd.Series, blank_text: pd.Series, rows: pd.Series
) -> TaskLabels:
    """`rows` has each report's row in the user's table."""
    keys = typed.map(label_key)
    reason = pd.Series("", index=typed.index, dtype=object)
    reason[keys.isin([label_key(label) for label in task.exclude])] = "excluded label"
    reason[keys == ""] = "unknown label"
    reason[blank_text] = "blank text"
    if task.score:
        scores = _read_scores(name, keys[reason == ""], rows)
        bands = _bands(scores)
        sizes = Counter(bands[scores.sort_values().index])
        return TaskLabels(bands, reason[reason != ""], dict(sizes), scores)

    labels = keys[reason == ""].map(_commonest_spellings(typed))
    tally = Counter(labels)
    is_id = len(tally) == len(labels) > MIN_REPORTS_PER_LABEL
    if is_id or len(tally) > MAX_LABELS or max(map(len, tally), default=0) > MAX_LABEL_CHARACTERS:
        raise SufoError(
            f"Task {name}: column {task.label!r} looks like ids or free text. A task has at most "
            f"{MAX_LABELS} labels of {MAX_LABEL_CHARACTERS} characters; this has {len(tally)}. "
            "For numbers on a scale, give the column as `score`."
        )
    rare = labels.map(tally) < MIN_REPORTS_PER_LABEL
    reason[rare.index[rare]] = "rare label"
    counts = {label: tally[label] for label in sorted(tally, key=numbers_first)}
    return TaskLabels(labels[~rare], reason[reason != ""], counts)


def _read_scores(name: str, typed: pd.Series, rows: pd.Series) -> pd.Series:
    scores = pd.to_numeric(typed.str.replace(",", "."), errors="coerce").astype(float)
    if len(unread := typed.index[~np.isfinite(scores)]):
        raise SufoError(
            f"Task {name}: the score in row {some(rows[unread].astype(str))} is not a number. "
            "Leave the cell empty, or name the word under `exclude`."
        )
    grouped = typed.index[typed.str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}")]
    if len(grouped) and typed.str.contains(".", regex=False).any():
        raise SufoError(
            f"Task {name}: the comma in row {some(rows[grouped].astype(str))} may mark decimals "
            "or thousands, since other scores have a point. Write all with a point."
        )
    if scores.nunique() < 2:
        raise SufoError(f"Task {name}: a task needs at least two different scores.")
    return scores


def _bands(scores: pd.Series) -> pd.Series:
    """Each score itself where there are few, else equal parts of their range."""
    if scores.nunique() <= SCORE_BANDS + 1:
        return scores.map("{:.10g}".format)
    edges = np.linspace(scores.min(), scores.max(), SCORE_BANDS + 1)
    digits = max(0, 1 - int(np.floor(np.log10(edges[1] - edges[0]))))
    names = [f"{low:.{digits}f} to {high:.{digits}f}" for low, high in pairwise(edges)]
    return pd.Series(np.array(names)[np.digitize(scores, edges[1:-1])], index=scores.index)


def _commonest_spellings(typed: pd.Series) -> dict[str, str]:
    spellings: dict[str, str] = {}
    tally = Counter(" ".join(label.split()) for label in typed)
    for spelling in sorted(tally, key=lambda spelling: (-tally[spelling], spelling)):
        key = label_key(spelling)
        spellings.setdefault(key, spelling if key == spelling.casefold() else key)
    return spellings


def numbers_first(label: str) -> tuple[Decimal, str]:
    is_number = re.fullmatch(r"[+-]?[0-9]+(\.[0-9]+)?", label)
    return Decimal(label if is_number else "Infinity"), label.casefold()
