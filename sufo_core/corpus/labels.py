"""Turns a column of typed labels into a task's labels, and says which reports are left out."""

import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from unicodedata import normalize

import pandas as pd

from sufo_core.corpus.study_file import Task
from sufo_core.errors import SufoError

MIN_REPORTS_PER_LABEL = 3
MAX_LABELS = 100
MAX_LABEL_CHARACTERS = 200


@dataclass(frozen=True)
class TaskLabels:
    labels: pd.Series  # report id -> label, for the reports in use
    left_out: pd.Series  # report id -> reason
    counts: dict[str, int]  # with the labels that are too rare to use

    @property
    def names(self) -> list[str]:
        return [name for name, count in self.counts.items() if count >= MIN_REPORTS_PER_LABEL]


def label_key(typed: str) -> str:
    """Equal for spellings of one label: letter case, spaces, a full stop, and 3 beside 3.0."""
    key = " ".join(normalize("NFKC", typed).casefold().split())
    return re.sub(r"^([+-]?\d+)[.,]0{1,2}$", r"\1", re.sub(r"(?<=\w)\.$", "", key))


def read_labels(name: str, task: Task, typed: pd.Series, blank_text: pd.Series) -> TaskLabels:
    keys = typed.map(label_key)
    reason = pd.Series("", index=typed.index, dtype=object)
    reason[keys.isin([label_key(label) for label in task.exclude])] = "excluded label"
    reason[keys == ""] = "unknown label"
    reason[blank_text] = "blank text"

    labels = keys[reason == ""].map(_commonest_spellings(typed))
    tally = Counter(labels)
    if len(tally) > MAX_LABELS or any(len(label) > MAX_LABEL_CHARACTERS for label in tally):
        raise SufoError(
            f"Task {name}: column {task.label!r} looks like ids or free text. A task has at most "
            f"{MAX_LABELS} labels of {MAX_LABEL_CHARACTERS} characters; this has {len(tally)}."
        )
    rare = labels.map(tally) < MIN_REPORTS_PER_LABEL
    reason[rare.index[rare]] = "rare label"
    counts = {label: tally[label] for label in sorted(tally, key=numbers_first)}
    return TaskLabels(labels[~rare], reason[reason != ""], counts)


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
