"""What a study's table holds, and what deserves a look before training."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import pandas as pd

from sufo_core.config.hub import Shape, look_up
from sufo_core.corpus.answers import answer_warnings
from sufo_core.corpus.labels import MIN_REPORTS_PER_LABEL, label_key
from sufo_core.corpus.outside import outside_paths, require_given_splits
from sufo_core.corpus.reports import Corpus
from sufo_core.corpus.splits import SPLITS, split_task
from sufo_core.corpus.subsets import task_subsets
from sufo_core.drafting.estimate import CHARACTERS_PER_TOKEN, Estimate, estimate
from sufo_core.drafting.preview import Preview, preview_reading
from sufo_core.errors import did_you_mean, some
from sufo_core.reading.focus import Focus
from sufo_core.spreadsheet import MAX_CELL

IDS_SHOWN = 20
SAMPLED_TEXTS = 200
COMMON_REPORTS, COMMON_SHARE = 5, 0.1
MEANS_MISSING_ELSEWHERE = {"na", "n/a", "#n/a", "nan", "null", "unknown", "?"}


@dataclass(frozen=True)
class TaskCheck:
    used: int
    labels: dict[str, int]
    left_out: dict[str, list[str]]  # reason -> report ids
    merged: dict[str, dict[str, int]]  # label -> spelling -> reports
    splits: dict[str, int]  # of the first fold
    folds: list[dict[str, int]]  # split -> reports, for each fold
    near_copies: float  # the share of test reports with a near copy in their fold's train split
    subsets: dict[str, dict[Any, int]]  # variant -> label -> reports
    over_budget: float  # the share of its reports, by an estimate of their tokens
    no_passage: float | None  # the share that are too long, and hold no cue or focus term
    warnings: list[str]

    def merges(self) -> list[str]:
        return [
            f"{label!r} stands for " + ", ".join(f"{own!r} ({n})" for own, n in spellings.items())
            for label, spellings in self.merged.items()
        ]


@dataclass(frozen=True)
class Check:
    reports: int
    notes: list[str]  # what reading the table passed over or mended
    rows: dict[str, list[str]]  # the same, with every row's number
    tasks: dict[str, TaskCheck]
    warnings: list[str]
    estimate: Estimate

    def __str__(self) -> str:
        lines = [f"{self.reports} reports read. Only an empty cell counts as missing."]
        lines += [f"  {note}" for note in self.notes]
        for name, task in self.tasks.items():
            lines += [
                f"\n{name}: {task.used} reports used",
                "  labels: " + ", ".join(f"{label} ({n})" for label, n in task.labels.items()),
                *(f"  merged: {merge}" for merge in task.merges()),
                *(
                    f"  {f'fold {fold}' if len(task.folds) > 1 else 'splits'}: "
                    + ", ".join(f"{split} {n}" for split, n in sizes.items())
                    for fold, sizes in enumerate(task.folds)
                ),
                f"  test reports with a near copy in train: {task.near_copies:.1%}",
                f"  over the token budget, so read in part: about {task.over_budget:.0%}",
                *(
                    [f"  with no clear passage for the task: {task.no_passage:.0%}"]
                    if task.no_passage is not None
                    else []
                ),
                *(
                    f"  subset {variant}: " + ", ".join(f"{k} ({n})" for k, n in counts.items())
                    for variant, counts in task.subsets.items()
                ),
                *(
                    f"  left out, {reason}: {len(ids)} ({some(ids, IDS_SHOWN)})"
                    for reason, ids in task.left_out.items()
                ),
                *(f"  warning: {warning}" for warning in task.warnings),
            ]
        if any(len(ids) > IDS_SHOWN for t in self.tasks.values() for ids in t.left_out.values()):
            lines.append("\n`sufo check --json` lists every id that is left out.")
        lines += [f"\nwarning: {warning}" for warning in self.warnings]
        return "\n".join([*lines, f"\n{self.estimate}"] if self.estimate.runs else lines)


def check_corpus(corpus: Corpus, previews: Mapping[str, Preview] | None = None) -> Check:
    """Raises SufoError for what would stop a run.

    If `previews` is given, no others are worked out: each takes the fitting of a reader.
    """
    warnings = [*_cut_warnings(corpus), *_damage_warnings(corpus), *answer_warnings(corpus)]
    shapes: dict[str, Shape] = {}
    for name, model in corpus.settings.models.items():
        if model.source:
            shape, problem = look_up(model, corpus.study_file)
            warnings += [f"model {name}: {problem}"] if problem else []
            shapes |= {} if model.trained else {name: shape}
        for task, trained in model.trained.items():
            require_given_splits(corpus, task, name)
            outside_paths(name, trained, corpus.study_file)
    tasks = {task: _check_task(corpus, task, previews) for task in corpus.tasks}
    expected = estimate(corpus, shapes, corpus.settings.training)
    notes = corpus.notes
    return Check(len(corpus.reports), notes.sentences(), notes.rows, tasks, warnings, expected)


def _check_task(corpus: Corpus, task: str, previews: Mapping[str, Preview] | None) -> TaskCheck:
    labelled = corpus.tasks[task]
    folds = split_task(corpus, task)
    tokens = corpus.reports.loc[labelled.labels.index, "text"].str.len() / CHARACTERS_PER_TOKEN
    sizes = [
        {split: int((own == split).sum()) for split in SPLITS}
        for _, own in folds.groupby("fold")["split"]
    ]
    preview = preview_reading(corpus, task, folds) if previews is None else previews.get(task)
    return TaskCheck(
        used=len(labelled.labels),
        labels=labelled.counts,
        left_out={
            str(reason): ids.index.tolist()
            for reason, ids in labelled.left_out.groupby(labelled.left_out)
        },
        merged=labelled.merged,
        splits=sizes[0],
        folds=sizes,
        near_copies=_share_with_a_near_copy(corpus, folds),
        subsets={
            name: labelled.labels[ids].value_counts().loc[labelled.names].to_dict()
            for name, ids in task_subsets(corpus, task, folds).items()
        },
        over_budget=round(float((tokens > corpus.settings.training.max_tokens).mean()), 2),
        no_passage=preview.no_passage if preview else None,
        warnings=[*_label_warnings(corpus, task, folds), *_focus_warnings(corpus, task)],
    )


def _share_with_a_near_copy(corpus: Corpus, folds: pd.DataFrame) -> float:
    alike = folds["report_id"].map(corpus.reports["alike"])
    is_trained_on = (folds["split"] == "train").groupby([folds["fold"], alike]).transform("any")
    return round(float(is_trained_on[folds["split"] == "test"].mean()), 4)


def _label_warnings(corpus: Corpus, task: str, splits: pd.DataFrame) -> Iterator[str]:
    labelled = corpus.tasks[task]
    for label in labelled.counts:
        if label not in labelled.names:
            yield (
                f"label {label!r} has fewer than {MIN_REPORTS_PER_LABEL} reports, so it is left "
                f"out.{did_you_mean(label, labelled.names)}"
            )
        elif label.casefold() in MEANS_MISSING_ELSEWHERE:
            yield f"{label!r} counts as a label. If it means unknown, add it to `exclude`."
    keys = set(map(label_key, labelled.counts))
    parts = {
        label: re.split(r"[;,|]", label) for label in labelled.counts if labelled.scores is None
    }
    if lists := [
        repr(n) for n, own in parts.items() if own[1:] and keys.issuperset(map(label_key, own))
    ]:
        yield (
            f"{some(lists, 3)} may list several labels, and each such list counts as one label. "
            "SUFO has no tasks with several labels a report: make a yes/no column for each."
        )
    reports = corpus.reports.loc[labelled.labels.index]
    conflicting = reports.index[corpus.differs_from_a_copy(labelled.recorded[reports.index])]
    if len(conflicting):
        yield (
            f"{len(conflicting)} reports share a text, or nearly, but not its label: "
            f"{some(conflicting)}."
        )
    if "split" in reports:
        leaking = reports.index[reports.groupby("group")["split"].transform("nunique") > 1]
        if len(leaking):
            yield f"the given splits part reports of one text or patient: {some(leaking)}."
    first = splits.query("fold == 0")
    held = first["split"].groupby(first["report_id"].map(labelled.labels)).agg(set)
    for label in labelled.names if labelled.scores is None else ():
        if lacking := [split for split in SPLITS if split not in held[label]]:
            yield f"label {label!r} is too small to split: it has no {' or '.join(lacking)} report."


def _focus_warnings(corpus: Corpus, task: str) -> Iterator[str]:
    focus = corpus.settings.tasks[task].focus
    texts = corpus.reports.loc[corpus.tasks[task].labels.index, "text"]
    for term in focus:
        if not any(Focus((term,)).hits(text) for text in texts):
            words = set(re.findall(r"[^\W\d]{4,}", " ".join(texts[:SAMPLED_TEXTS]).lower()))
            # Only a word that many reports hold, which is then no patient's name.
            near = (w for w in get_close_matches(term.lower(), words) if _is_common(w, texts))
            yield f"focus term {term!r} is in no report.{did_you_mean(term.lower(), near)}"


def _is_common(word: str, texts: pd.Series) -> bool:
    holders = texts.str.contains(word, case=False, regex=False).sum()
    return bool(holders >= max(COMMON_REPORTS, COMMON_SHARE * len(texts)))


def _cut_warnings(corpus: Corpus) -> Iterator[str]:
    cut: set[str] = set()
    for column in corpus.settings.data.text:
        cells = corpus.table[column]
        cells = cells[cells.str.len().between(MAX_CELL // 2, MAX_CELL)]
        # Each line break may have been two characters, and Excel's import stops a few short.
        cut.update(cells.index[cells.str.len() + cells.str.count("\n") >= MAX_CELL - 8])
    if cut:
        yield (
            f"{len(cut)} reports are as long as Excel's cell limit of {MAX_CELL:,} characters, so "
            f"their ends are probably lost: {some(sorted(cut))}. Export them again as CSV."
        )


def _damage_warnings(corpus: Corpus) -> Iterator[str]:
    data = corpus.settings.data
    for column in dict.fromkeys(filter(None, [data.id, data.group])):
        if rounded := corpus.table[column].str.fullmatch(r"\d[.,]\d+[Ee]\+\d\d").sum():
            yield (
                f"{rounded} cells of column {column!r} look like 1.23E+11: a spreadsheet has "
                "rounded them. Export the table again, with that column as text."
            )
    if messages := corpus.reports["text"].str.startswith("MSH|").sum():
        yield f"{messages} reports are HL7 messages, which SUFO does not take apart."
