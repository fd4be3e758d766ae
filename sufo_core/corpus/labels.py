"""Turns a column of typed labels into a task's labels, and says which reports are left out."""

import re
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import pairwise
from unicodedata import category, decomposition, normalize

import numpy as np
import pandas as pd

from sufo_core.config.tasks import Task
from sufo_core.corpus.limits import MAX_LABELS
from sufo_core.errors import SufoError, some

MIN_REPORTS_PER_LABEL = 3
MAX_LABEL_CHARACTERS = 200
SCORE_BANDS = 5
DASHES = dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-")
# Apostrophes, and the Cyrillic letters whose capitals look like Latin ones.
LOOK_ALIKES = str.maketrans(
    "\u2018\u2019\u0430\u0432\u0435\u043a\u043c\u043d\u043e\u0440\u0441\u0442\u0445\u0456",
    "''abekmhopctxi",
)
# What Excel makes of 3/4, 1-2 or 1:20, in a workbook or in a CSV that it saved.
MONTH = "(jan|feb|m[aä]r|mrz|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])"
DATE = re.compile(
    r"(\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4})([ T][\d:]+)?|\d\d?:\d\d:00|"
    rf"\d\d?(-|\. ?){MONTH}(-\d+)?|{MONTH}-\d\d",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class TaskLabels:
    """Scores are cut into bands, which stand in for labels where reports are split or coloured."""

    labels: pd.Series  # report id -> label, for the reports in use
    left_out: pd.Series  # report id -> reason
    counts: dict[str, int]  # with the labels that are too rare to use
    scores: pd.Series | None = None
    # For each label that was not always typed so: its spellings, with their counts.
    merged: dict[str, dict[str, int]] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        fewest = MIN_REPORTS_PER_LABEL if self.scores is None else 1
        return [name for name, count in self.counts.items() if count >= fewest]

    @property
    def recorded(self) -> pd.Series:
        """Each report's label or score, as a reviewer is shown it."""
        return self.labels if self.scores is None else self.scores.map("{:.10g}".format)


def label_key(typed: str) -> str:
    """Equal for spellings of one label: letter case, spaces, dashes, a full stop, 3 beside 3.0."""
    key = _plain(typed).translate(LOOK_ALIKES)
    # A space matters only between two words or two numbers.
    return re.sub(r"(?<=\W) | (?=\W)|(?<=\d) (?=\D)|(?<=\D) (?=\d)", "", key)


def _plain(typed: str) -> str:
    def folded(character: str) -> str:
        # 10² is not 102, nor is 1½ eleven halves.
        is_apart = decomposition(character).startswith(("<super>", "<sub>", "<fraction>"))
        return character if is_apart else normalize("NFKC", character)

    seen = _visible(typed)
    key = (seen if seen.isascii() else "".join(map(folded, seen))).casefold().translate(DASHES)
    return re.sub(r"^([+-]?\d+)[.,]0{1,2}$", r"\1", re.sub(r"(?<=\w)\.$", "", key))


def _visible(typed: str) -> str:
    if not typed.isascii():
        typed = normalize("NFC", "".join(own for own in typed if category(own) != "Cf"))
    return " ".join(typed.split())


def label_indices(labels: pd.Series, names: list[str]) -> np.ndarray:
    return pd.Index(names).get_indexer(pd.Index(labels))


def read_labels(
    name: str, task: Task, typed: pd.Series, blank_text: pd.Series, rows: pd.Series
) -> TaskLabels:
    """`rows` has each report's row in the user's table."""
    renamed = {label_key(spelling): label for spelling, label in task.merge.items()}
    spelled = {own: renamed.get(label_key(own), own) for own in typed.unique().tolist()}
    keys = typed.map({own: label_key(spelling) for own, spelling in spelled.items()})
    reason = pd.Series("", index=typed.index, dtype=object)
    excluded = set(map(label_key, task.exclude))
    left_out = [own for own in spelled if excluded & {label_key(own), label_key(spelled[own])}]
    reason[typed.isin(left_out)] = "excluded label"
    reason[keys == ""] = "unknown label"
    reason[blank_text] = "blank text"
    if task.score:
        scores = _read_scores(name, typed[reason == ""].map(lambda own: _plain(spelled[own])), rows)
        bands = _bands(scores)
        sizes = Counter(bands[scores.sort_values().index])
        return TaskLabels(bands, reason[reason != ""], dict(sizes), scores)

    used = typed[reason == ""]
    labels = keys[reason == ""].map(_names(typed.map(spelled)))
    tally = Counter(labels.tolist())
    is_id = len(tally) == len(labels) > MIN_REPORTS_PER_LABEL
    if is_id or len(tally) > MAX_LABELS or max(map(len, tally), default=0) > MAX_LABEL_CHARACTERS:
        raise SufoError(
            f"Task {name}: column {task.label!r} looks like ids or free text. A task has at most "
            f"{MAX_LABELS} labels of {MAX_LABEL_CHARACTERS} characters; this has {len(tally)}. "
            "Choose another `label`. A report has one label in each task, and only pairs of texts "
            "can have a `score`."
        )
    if dates := [label for label in tally if DATE.fullmatch(label)]:
        dated = rows[labels.index[labels.isin(dates)]]
        raise SufoError(
            f"Task {name}: the label in row {some(dated.astype(str))} "
            "is a date or a time. Excel turns entries such as 3/4 into dates: format the column as "
            "text and type them again, or say under `merge` which label each stands for."
        )
    rare = labels.map(tally) < MIN_REPORTS_PER_LABEL
    reason[rare.index[rare]] = "rare label"
    counts = {label: tally[label] for label in sorted(tally, key=numbers_first)}
    return TaskLabels(labels[~rare], reason[reason != ""], counts, merged=_merges(labels, used))


def _merges(labels: pd.Series, typed: pd.Series) -> dict[str, dict[str, int]]:
    spellings: dict[str, dict[str, int]] = {}
    pairs = Counter(zip(labels.tolist(), typed.str.strip().tolist(), strict=True))
    for (label, spelling), count in pairs.most_common():
        spellings.setdefault(label, {})[spelling] = count
    return {label: own for label, own in spellings.items() if list(own) != [label]}


def _read_scores(name: str, typed: pd.Series, rows: pd.Series) -> pd.Series:
    scores = pd.to_numeric(typed.str.replace(",", "."), errors="coerce").astype(float)
    if len(unread := typed.index[~np.isfinite(scores)]):
        raise SufoError(
            f"Task {name}: the score in row {some(rows[unread].astype(str))} is not a number. "
            "Leave the cell empty, or add the word to `exclude`."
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


def _names(typed: pd.Series) -> dict[str, str]:
    """By key, the commonest spelling. A whole number loses the .0 that many programs give it."""
    tally: Counter[str] = Counter()
    for spelling, count in Counter(typed.tolist()).items():
        tally[_visible(spelling)] += count
    names: dict[str, str] = {}
    for spelling in sorted(tally, key=lambda spelling: (-tally[spelling], len(spelling), spelling)):
        key = label_key(spelling)
        names.setdefault(key, key if re.fullmatch(r"[+-]?\d+", key) else spelling)
    return names


def numbers_first(label: str) -> tuple[Decimal, str]:
    is_number = re.fullmatch(r"[+-]?[0-9]+(\.[0-9]+)?", label)
    return Decimal(label if is_number else "Infinity"), label.casefold()
