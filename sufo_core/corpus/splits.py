"""Stratified splits that keep groups whole and earlier assignments in place."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from statistics import mode

import pandas as pd

from sufo_core.corpus.labels import MIN_REPORTS_PER_LABEL
from sufo_core.corpus.reports import Corpus
from sufo_core.errors import SufoError
from sufo_core.hashing import digest

SHARES = {"train": 0.71, "validation": 0.18, "test": 0.11}
SPLITS = tuple(SHARES)
FITTING_SHARES = {split: SHARES[split] for split in ("train", "validation")}


def split_task(corpus: Corpus, task: str, earlier: pd.DataFrame | None = None) -> pd.DataFrame:
    """One row (fold, report_id, split) a fold and report. `earlier` rows are kept."""
    labels = corpus.tasks[task].labels
    if labels.nunique() < 2:
        raise SufoError(
            f"Task {task}: a task needs two labels with at least {MIN_REPORTS_PER_LABEL} reports "
            f"each, and column {corpus.settings.tasks[task].column!r} has {labels.nunique()}. "
            "Check `label` and `exclude`."
        )
    reports = corpus.reports.loc[labels.index].assign(label=labels)
    kept: dict[int, dict[str, str]] = defaultdict(dict)
    if earlier is not None:
        for fold, report_id, split in earlier[["fold", "report_id", "split"]].to_numpy():
            kept[fold][report_id] = split

    folds, seed = corpus.settings.training.folds, corpus.settings.training.split_seed
    draw = f" {seed}" if seed else ""  # It ends each salt, and so changes the order of dealing.
    if folds:
        by_fold = _cross_validation(reports, folds, kept, draw)
    elif corpus.settings.data.gives_splits:
        by_fold = [_complete_given(reports, kept[0], draw)]
    else:
        by_fold = [assign(reports, SHARES, kept[0], salt=f"split{draw}")]

    for splits in by_fold:
        require_usable(task, labels, splits)
    rows = [(fold, *row) for fold, splits in enumerate(by_fold) for row in sorted(splits.items())]
    return pd.DataFrame(rows, columns=["fold", "report_id", "split"])


def assign(
    reports: pd.DataFrame, shares: Mapping[str, float], kept: Mapping[str, str], salt: str
) -> dict[str, str]:
    """Deal each group of `reports` (label, group) to the part that most lacks its labels."""
    members: dict[str, list[str]] = defaultdict(list)
    earlier_parts: dict[str, list[str]] = defaultdict(list)
    ids = reports.index.tolist()
    for report_id, group in zip(ids, reports["group"].tolist(), strict=True):
        members[group].append(report_id)
        if kept.get(report_id) in shares:
            earlier_parts[group].append(kept[report_id])
    label_of = dict(zip(ids, reports["label"].tolist(), strict=True))
    held: Counter[tuple[str, str]] = Counter()
    sizes: Counter[str] = Counter()
    parts: dict[str, str] = {}

    def fullness(part: str, group: str) -> tuple[float, float]:
        # An empty part comes first, so that three reports of a label reach three splits.
        count = sum(held[part, label_of[member]] for member in members[group])
        return (count + 0.5) / shares[part] if count else 0, sizes[part] / shares[part]

    def turn(group: str) -> tuple[bool, int, str]:
        if group in earlier_parts:
            return False, 0, ""  # Their order changes nothing.
        return True, -len(members[group]), digest(salt, group)

    first = next(iter(shares))
    for group in sorted(members, key=turn):
        if earlier := earlier_parts.get(group):
            part = mode(earlier)
        elif first == "train" and not all(held[first, label_of[m]] for m in members[group]):
            part = first
        else:
            part = min(shares, key=lambda part: fullness(part, group))
        for member in members[group]:
            parts[member] = part
            held[part, label_of[member]] += 1
            sizes[part] += 1
    return parts


def _cross_validation(
    reports: pd.DataFrame, folds: int, kept: Mapping[int, Mapping[str, str]], draw: str
) -> list[dict[str, str]]:
    tested_in = {
        report_id: str(fold)
        for fold, splits in kept.items()
        for report_id, split in splits.items()
        if split == "test"
    }
    tested_in = assign(
        reports, {str(fold): 1 for fold in range(folds)}, tested_in, salt=f"folds{draw}"
    )
    by_fold = []
    for fold in range(folds):
        is_test = reports.index.map(tested_in) == str(fold)
        fitting = assign(reports[~is_test], FITTING_SHARES, kept[fold], salt=f"fold {fold}{draw}")
        by_fold.append(fitting | dict.fromkeys(reports.index[is_test], "test"))
    return by_fold


def _complete_given(reports: pd.DataFrame, kept: Mapping[str, str], draw: str) -> dict[str, str]:
    """The table's own splits, with validation taken from train where it names none."""
    given = dict(zip(reports.index, reports["split"], strict=True))
    if "validation" in given.values():
        return given
    return given | assign(
        reports[reports["split"] == "train"], FITTING_SHARES, kept, salt=f"given{draw}"
    )


def require_usable(task: str, labels: pd.Series, splits: Mapping[str, str]) -> None:
    split_of = labels.index.map(splits)
    for split in SPLITS:
        if split not in split_of:
            raise SufoError(
                f"Task {task}: no report is left for the {split} split. It needs more distinct "
                "reports, more patients in `group`, or a `split` column that names it."
            )
    if labels[split_of == "train"].nunique() < 2:
        raise SufoError(f"Task {task}: the train split holds only one label.")
