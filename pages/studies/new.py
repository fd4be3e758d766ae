"""The form for a new study: a table, its columns, the models, a time budget, and the checks."""

from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

import pandas as pd
import streamlit as st

from pages.shared import markup
from sufo_core.config.hub import DEFAULT_MODEL, KNOWN
from sufo_core.corpus.readings import Layout
from sufo_core.corpus.reports import Corpus
from sufo_core.corpus.table import read_table, sheet_names
from sufo_core.drafting.checks import Check, check_corpus
from sufo_core.drafting.draft import Columns, draft_study, guess_columns
from sufo_core.errors import SufoError
from sufo_core.hashing import digest
from sufo_core.projects import Studies

Result = TypeVar("Result")

BUDGETS = {10: "10 minutes", 30: "30 minutes", 60: "An hour", 240: "4 hours", 720: "Overnight"}
PREVIEW_ROWS, PREVIEW_CHARACTERS = 5, 200


def show_form(studies: Studies) -> None:
    studies.drop_old_uploads()
    picked = _pick_table(studies)
    if picked is None:
        return
    path, name = picked
    source = digest(str(path), path.stat().st_mtime_ns)
    try:
        sheets = _kept("sheets", source, lambda: sheet_names(path))
        sheet = st.selectbox("Sheet", sheets, width=260) if len(sheets) > 1 else None
        preview, rows, guessed = _kept("table", digest(source, sheet), lambda: _read(path, sheet))
        markup.caption(f"{rows:,} rows. The first few:")
        st.dataframe(preview, hide_index=True)
        columns = _choose_columns(list(preview.columns), guessed, digest(source, sheet))
        title, models, minutes = _choose_training(name)
        sources = list(map(studies.model_source, models))

        def draft() -> tuple[Corpus, Check]:
            corpus = draft_study(
                path.with_name("study.toml"),
                path.name,
                columns,
                title="",
                sheet=sheet,
                models=sources,
                minutes=minutes,
            )
            return corpus, check_corpus(corpus)

        corpus, check = _kept(
            "draft", digest(source, sheet, repr(columns), sources, minutes), draft
        )
    except SufoError as error:
        markup.notice(str(error).replace(path.name, name), problem=True)
        return
    _show_check(corpus, check, minutes)
    if not (can_train := bool(find_spec("torch"))):
        markup.notice('Training needs torch. In SUFO\'s folder, run: pip install ".[train]"')
    if st.button("Start", type="primary", disabled=not (models and can_train)):
        titled = replace(corpus, settings=corpus.settings.model_copy(update={"title": title}))
        studies.create(titled, path).start()
        for key in ("sheets", "table", "draft"):
            del st.session_state[f"new-{key}"]
        st.session_state["new-form"] = st.session_state.get("new-form", 0) + 1
        st.rerun()


def _pick_table(studies: Studies) -> tuple[Path, str] | None:
    turn = st.session_state.get("new-form", 0)
    left, right = st.columns(2, gap="large")
    upload = left.file_uploader(
        "Upload a table: CSV, TSV, Excel, Parquet or JSON Lines", key=f"upload-{turn}"
    )
    tables = {path.name: path for path in studies.tables()}
    picked = right.selectbox(
        "Or pick one from the studies folder", list(tables), index=None, key=f"pick-{turn}"
    )
    if upload is not None:
        return studies.keep_upload(
            digest(upload.file_id), upload.name, upload.getbuffer()
        ), upload.name
    return (tables[picked], picked) if picked else None


def _read(path: Path, sheet: str | None) -> tuple[pd.DataFrame, int, Columns]:
    table = read_table(path, [], Layout(sheet), every_column=True)
    preview = table[:PREVIEW_ROWS].map(lambda cell: cell[:PREVIEW_CHARACTERS])
    return preview, len(table), guess_columns(table, Columns())


def _choose_columns(names: list[str], guessed: Columns, source: str) -> Columns:
    def several(title: str, chosen: tuple[str, ...], most: int | None = None) -> tuple[str, ...]:
        key = f"{title}-{source}"
        return tuple(st.multiselect(title, names, chosen, max_selections=most, key=key))

    def one(title: str, chosen: str | None) -> str | None:
        options = [None, *names]
        return st.selectbox(
            title,
            options,
            options.index(chosen),
            format_func=lambda name: name or "None",
            key=f"{title}-{source}",
        )

    with st.container(horizontal=True):
        text = several("Text (two columns for a pair)", guessed.text, 2)
        labels = several("Labels to predict", guessed.labels)
        scores = several("Similarity scores to predict", guessed.scores) if len(text) == 2 else ()
    with st.container(horizontal=True):
        report_id = one("Report id", guessed.id)
        group = one("Patient, whose reports stay in one split", guessed.group)
        split = one("Given split", guessed.split)
    return Columns(text, labels, scores, report_id, group, split)


def _choose_training(file_name: str) -> tuple[str, list[str], int]:
    with st.container(horizontal=True):
        title = st.text_input("Title", Path(file_name).stem, max_chars=120, width=260)
        models = st.multiselect("Models", list(KNOWN), [DEFAULT_MODEL], accept_new_options=True)
        minutes = st.selectbox("Time budget", list(BUDGETS), 1, BUDGETS.__getitem__, width=160)
    return title.strip() or "Study", models, minutes


def _show_check(corpus: Corpus, check: Check, minutes: int) -> None:
    markup.heading("Checks")
    markup.table(
        ["Task", "Reports used", "Labels", "Left out", "Read in part"],
        (
            (
                *(name, task.used, ", ".join(f"{label} ({n})" for label, n in task.labels.items())),
                ", ".join(f"{why} ({len(ids)})" for why, ids in task.left_out.items()) or "none",
                f"about {task.over_budget:.0%}",
            )
            for name, task in check.tasks.items()
        ),
    )
    by_task = (f"{name}: {one}" for name, task in check.tasks.items() for one in task.warnings)
    for warning in (*by_task, *check.warnings):
        markup.notice(warning)
    training = corpus.settings.training
    folds = f"{training.folds} folds" if training.folds else "One split"
    markup.caption(
        f"{folds}, {len(training.seeds)} seed(s), {training.epochs} epochs. {check.estimate}"
    )
    if check.estimate.minutes > minutes:
        markup.notice("Even the quickest plan is over the budget. Choose fewer tasks or models.")


def _kept(name: str, key: str, work_out: Callable[[], Result]) -> Result:
    """For this visitor alone, since it holds their reports, and until `key` changes."""
    kept: tuple[str, Result] | None = st.session_state.get(f"new-{name}")
    if kept is None or kept[0] != key:
        with st.spinner("Reading the table"):
            kept = st.session_state[f"new-{name}"] = key, work_out()
    return kept[1]
