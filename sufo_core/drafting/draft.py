"""Drafts a study for a table, with as much training as a budget allows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from sufo_core.config.hub import DEFAULT_MODEL, look_up
from sufo_core.config.study_file import checked_settings, study_file_text
from sufo_core.config.training import Training
from sufo_core.corpus.cells import Layout
from sufo_core.corpus.header import sheet_names
from sufo_core.corpus.reports import Corpus, read_corpus
from sufo_core.corpus.splits import split_task
from sufo_core.corpus.table import read_table
from sufo_core.drafting.columns import Columns, guess_columns
from sufo_core.drafting.estimate import estimate
from sufo_core.errors import SufoError

__all__ = ["REMARK", "Columns", "database_nulls", "draft_study", "write_draft"]

REMARK = (
    "Each task may also have a `description` for its reviewer, and `focus` terms to read around."
)
SMALL_STUDY = 2000  # reports; below this, one test split says too little
# From the most thorough to the quickest: folds, seeds, and epochs where they must be cut.
PLANS = (
    (5, 3, None),
    (5, 1, None),
    (3, 1, None),
    (None, 3, None),
    (None, 1, None),
    (None, 1, 3),
    (None, 1, 2),
)


def draft_study(
    study_file: Path,
    table: str,
    layout: Layout,
    columns: Columns,
    *,
    details: Mapping[str, Mapping[str, Any]],
    models: Sequence[str],
    minutes: float,
) -> Corpus:
    """Its settings are what to write to `study_file`, which `table` and `models` start from.

    `details` has further keys of the study file for each task, by its column.
    """
    if not columns.text:
        raise SufoError("No column looks like the reports' text. Name it under `text`.")
    if not (columns.labels or columns.scores):
        raise SufoError("No column looks like a label. Name one under `label`.")
    if both := {*columns.text} & {*columns.labels, *columns.scores}:
        raise SufoError(f"Column {min(both)!r} cannot be both the text and a `label`.")
    data = {key: getattr(layout, key) for key in ("sheet", "header_row", "encoding")}
    data |= {key: getattr(columns, key) for key in ("id", "unique_ids", "line", "group", "split")}
    tasks = {name: {"label": name} for name in columns.labels}
    tasks |= {name: {"score": name} for name in columns.scores}
    short_names = [Path(source).name for source in models]
    trained: dict[str, dict[str, Any]] = {
        name if short_names.count(name) == 1 else source: {"source": source}
        for name, source in zip(short_names, models, strict=True)
    }
    settings = checked_settings(
        {
            "data": data | {"path": table, "text": list(columns.text), "keep": list(columns.keep)},
            "tasks": {name: {**task, **details.get(name, {})} for name, task in tasks.items()},
            "models": {name: {"predictions": own} for name, own in columns.answers.items()}
            | trained,
        }
    )
    corpus = read_corpus(study_file, settings)
    if "labels" in columns.reasons:
        corpus = _without_unusable_tasks(corpus)
    return _within_budget(corpus, minutes)


def database_nulls(cells: pd.Series) -> list[str]:
    """How a database wrote this column's empty cells, if it did."""
    return [null for null in ("NULL", "\\N") if (cells.str.strip() == null).any()]


def write_draft(
    study_file: Path,
    table: Path,
    given: Columns,
    *,
    sheet: str | None,
    encoding: str | None = None,
    header_row: int | None = None,
    models: Sequence[str],
    minutes: float,
) -> None:
    if study_file.exists():
        raise SufoError(f"{study_file} exists. Name another file with --out.")
    if not study_file.parent.is_dir():
        raise SufoError(f"Cannot write {study_file}: its folder does not exist.")

    def from_study_file(path: Path) -> str:
        whole, start = path.resolve(), study_file.parent.resolve()
        return (whole.relative_to(start) if whole.is_relative_to(start) else whole).as_posix()

    layout = Layout(sheet, header_row=header_row, encoding=encoding)
    if sheet is None and len(sheets := sheet_names(table, layout)) > 1:
        layout = replace(layout, sheet=sheets[0])
    cells = read_table(table, [], layout, every_column=True)
    columns = guess_columns(cells, given)
    tasks = [name for name in (*columns.labels, *columns.scores) if name in cells]
    sources = [from_study_file(Path(one)) if Path(one).is_dir() else one for one in models]
    corpus = draft_study(
        study_file,
        from_study_file(table),
        layout,
        columns,
        details={name: {"exclude": database_nulls(cells[name])} for name in tasks},
        models=sources or [DEFAULT_MODEL],
        minutes=minutes,
    )
    for task in corpus.tasks:
        split_task(corpus, task)
    settings = corpus.settings.model_copy(update={"title": table.stem})
    remarks = [f"Guessed {role}: {why}." for role, why in columns.reasons.items()]
    if unusable := [name for name in columns.labels if name not in corpus.tasks]:
        remarks.append(f"Left out, as too small to split: {', '.join(map(repr, unusable))}.")
    study_file.write_text(study_file_text(settings, "\n".join([*remarks, REMARK])), "utf-8")


def _without_unusable_tasks(corpus: Corpus) -> Corpus:
    """A task that was only guessed does not stop the others."""
    answered = {task for model in corpus.settings.models.values() for task in model.predictions}
    usable = [name for name in corpus.tasks if name in answered or _can_split(corpus, [name])]
    usable = usable or list(corpus.tasks)
    tasks = {name: corpus.settings.tasks[name] for name in usable}
    settings = corpus.settings.model_copy(update={"tasks": tasks})
    return replace(corpus, settings=settings, tasks={name: corpus.tasks[name] for name in usable})


def _within_budget(corpus: Corpus, minutes: float) -> Corpus:
    """The most thorough plan that fits, or else the quickest."""
    settings = corpus.settings
    sourced = {name: one for name, one in settings.models.items() if one.source}
    shapes = {name: look_up(one, corpus.study_file)[0] for name, one in sourced.items()}
    may_fold = len(corpus.reports) < SMALL_STUDY and not settings.data.gives_splits
    for folds, seeds, epochs in (plan for plan in PLANS if may_fold or not plan[0]):
        training = Training(folds=folds, seeds=list(range(seeds)), epochs=epochs)
        planned = replace(corpus, settings=settings.model_copy(update={"training": training}))
        if estimate(planned, shapes, training).minutes <= minutes and _can_split(
            planned, planned.tasks
        ):
            break
    return planned


def _can_split(corpus: Corpus, tasks: Iterable[str]) -> bool:
    try:
        for task in tasks:
            split_task(corpus, task)
    except SufoError:
        return False
    return True
