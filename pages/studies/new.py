"""The form for a new study: a table, its columns, the models, a time budget, and the checks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

import pandas as pd
import streamlit as st

from pages.shared import markup
from pages.studies.controls import (
    ENCODINGS,
    TITLES,
    Values,
    choose_columns,
    describe_task,
    naming_controls,
    pick_table,
)
from sufo_core.config.hub import DEFAULT_MODEL, KNOWN
from sufo_core.config.review import Reviewing
from sufo_core.corpus.cells import Layout
from sufo_core.corpus.header import sheet_names
from sufo_core.corpus.labels import numbers_first
from sufo_core.corpus.limits import MAX_LABELS
from sufo_core.corpus.markup import without_markup
from sufo_core.corpus.notes import Notes
from sufo_core.corpus.reports import Corpus
from sufo_core.corpus.table import read_table
from sufo_core.drafting.checks import Check, TaskCheck, check_corpus
from sufo_core.drafting.columns import Columns, guess_columns
from sufo_core.drafting.draft import database_nulls, draft_study
from sufo_core.drafting.preview import Preview, preview_reading
from sufo_core.errors import SufoError, how_to_install
from sufo_core.hashing import digest
from sufo_core.projects import Studies

Result = TypeVar("Result")

BUDGETS = {10: "10 minutes", 30: "30 minutes", 60: "An hour", 240: "4 hours", 720: "Overnight"}
PREVIEW_ROWS, PREVIEW_CHARACTERS = 5, 200


@dataclass(frozen=True)
class Overview:
    preview: pd.DataFrame
    rows: int
    guessed: Columns
    values: dict[str, Values]


def show_form(studies: Studies) -> None:
    studies.drop_old_uploads()
    picked = pick_table(studies, st.session_state.get("new-form", 0))
    if picked is None:
        return
    path, name = picked
    try:
        layout = _choose_layout(path, file := digest(str(path), path.stat().st_mtime_ns))
        source = digest(file, repr(layout))
        table = _kept("table", source, lambda: _read(path, layout))
        markup.caption(f"{table.rows:,} rows. The first few, under their numbers in the file:")
        st.dataframe(table.preview)
        markup.heading("Columns")
        # What was chosen stays while the columns do, as when only the encoding changes.
        form = digest(file, layout.sheet, names := list(table.preview.columns))
        columns = choose_columns(names, table.guessed, form)
        markup.heading("Tasks")
        details = {
            task: describe_task(task, table.values[task], form)
            for task in dict.fromkeys((*columns.labels, *columns.scores))
        }
        markup.heading("Training and review")
        title, models, minutes, blind = _choose_training(name)
        sources = list(map(studies.model_source, models))

        def draft() -> tuple[Corpus, Check, dict[str, Preview]]:
            corpus = draft_study(
                path.with_name("study.toml"),
                path.name,
                layout,
                columns,
                details=details,
                models=sources,
                minutes=minutes,
            )
            previews = {task: preview_reading(corpus, task) for task in corpus.tasks}
            return corpus, check_corpus(corpus, previews), previews

        key = digest(source, repr(columns), details, sources, minutes)
        corpus, check, previews = _kept("draft", key, draft)
    except SufoError as error:
        markup.notice(naming_controls(str(error)).replace(path.name, name), problem=True)
        return
    _show_check(corpus, check, minutes)
    for task in (task for task in details if task not in check.tasks):
        markup.notice(f"{task} has too few labelled reports to split, so it is left out.")
    _show_previews(previews)
    if not (can_train := not models or bool(find_spec("torch"))):
        markup.notice(f"Training needs torch. {how_to_install('train')}")
    if st.button("Start", type="primary", disabled=not (corpus.settings.models and can_train)):
        chosen = {"title": title, "review": Reviewing(blind=blind)}
        studies.create(
            replace(corpus, settings=corpus.settings.model_copy(update=chosen)), path
        ).start()
        for key in ("sheets", "table", "draft"):
            del st.session_state[f"new-{key}"]
        st.session_state["new-form"] = st.session_state.get("new-form", 0) + 1
        st.rerun()


def _choose_layout(path: Path, file: str) -> Layout:
    with st.container(horizontal=True):
        header_row = st.number_input(
            TITLES["header_row"],
            1,
            10_000,
            None,
            placeholder="Detected",
            key=f"row-{file}",
            width=200,
        )
        encoding = st.selectbox(
            TITLES["encoding"],
            ENCODINGS,
            None,
            lambda name: ENCODINGS.get(name, name),
            placeholder="Detected",
            accept_new_options=True,
            key=f"encoding-{file}",
            width=240,
        )
        layout = Layout(header_row=header_row, encoding=encoding)
        sheets = _kept("sheets", file, lambda: sheet_names(path, layout))
        sheet = st.selectbox(TITLES["sheet"], sheets, width=260) if len(sheets) > 1 else None
    return replace(layout, sheet=sheet)


def _read(path: Path, layout: Layout) -> Overview:
    table = read_table(path, [], layout, every_column=True)
    first = table[:PREVIEW_ROWS].apply(lambda cells: without_markup(cells, Notes()))
    values = {}
    for name in table.columns:
        commonest = table[name].str.strip().value_counts().index[:MAX_LABELS]
        spellings = [cell for cell in commonest if 0 < len(cell) <= PREVIEW_CHARACTERS]
        nulls = [null for null in database_nulls(table[name]) if null in spellings]
        values[name] = Values(sorted(spellings, key=numbers_first), nulls)
    preview = first.map(lambda cell: cell[:PREVIEW_CHARACTERS])
    return Overview(preview, len(table), guess_columns(table, Columns()), values)


def _choose_training(file_name: str) -> tuple[str, list[str], int, bool]:
    with st.container(horizontal=True):
        title = st.text_input("Title", Path(file_name).stem, max_chars=120, width=260)
        models = st.multiselect("Models", list(KNOWN), [DEFAULT_MODEL], accept_new_options=True)
        minutes = st.selectbox("Time budget", list(BUDGETS), 1, BUDGETS.__getitem__, width=160)
    blind = st.checkbox("Blind review: reviewers see no predictions, and get unflagged reports too")
    return title.strip() or "Study", models, minutes, blind


def _task_row(name: str, task: TaskCheck) -> tuple[object, ...]:
    return (
        name,
        task.used,
        ", ".join(f"{label} ({n})" for label, n in task.labels.items()),
        ", ".join(f"{why} ({len(ids)})" for why, ids in task.left_out.items()) or "none",
        ", ".join(str(fold["test"]) for fold in task.folds),
        f"{task.near_copies:.1%}",
        f"about {task.over_budget:.0%}",
        f"{task.no_passage:.0%}",
    )


def _show_check(corpus: Corpus, check: Check, minutes: int) -> None:
    markup.heading("Checks")
    markup.caption(f"{check.reports:,} reports read.")
    merges = (f"{name}: {one}." for name, task in check.tasks.items() for one in task.merges())
    for note in (*check.notes, *merges):
        markup.notice(naming_controls(note))
    header = ["Task", "Reports used", "Labels", "Left out", "Test reports, by fold"]
    markup.table(
        [*header, "Of those, with a near copy in train", "Read in part", "No passage"],
        (_task_row(name, task) for name, task in check.tasks.items()),
    )
    by_task = (f"{name}: {one}" for name, task in check.tasks.items() for one in task.warnings)
    for warning in (*by_task, *check.warnings):
        markup.notice(naming_controls(warning))
    training = corpus.settings.training
    folds = f"{training.folds} folds" if training.folds else "One split"
    epochs = f", {training.epochs} epochs" if training.epochs else ""
    markup.caption(f"{folds}, {len(training.seeds)} seed(s){epochs}. {check.estimate}")
    if check.estimate.minutes > minutes:
        markup.notice("Even the quickest plan is over the budget. Choose fewer tasks or models.")


def _show_previews(previews: dict[str, Preview]) -> None:
    with st.expander("What the models would read"):
        markup.caption("If the finding is missing here, add focus terms above.")
        for task, preview in previews.items():
            markup.heading(task, level=5)
            if preview.phrases:
                markup.caption(f"Learned phrases: {', '.join(preview.phrases)}")
            markup.table(
                ["Label", "Report", "Passages"],
                ((one.label, one.report_id, one.passages) for one in preview.examples),
            )


def _kept(name: str, key: str, work_out: Callable[[], Result]) -> Result:
    """For this visitor alone, since it holds their reports, and until `key` changes."""
    kept: tuple[str, Result] | None = st.session_state.get(f"new-{name}")
    if kept is None or kept[0] != key:
        with st.spinner("Reading the table"):
            kept = st.session_state[f"new-{name}"] = key, work_out()
    return kept[1]
