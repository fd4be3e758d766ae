"""The controls that say how to read a table and what its columns and tasks are."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

from pages.shared import markup
from sufo_core.drafting.columns import Columns
from sufo_core.hashing import digest
from sufo_core.projects import Studies

# By the key of the study file that each one sets.
TITLES = {
    "sheet": "Sheet",
    "header_row": "Header row",
    "encoding": "Encoding",
    "text": "Text (two columns for a pair)",
    "label": "Labels to predict",
    "score": "Similarity scores to predict",
    "id": "Report id",
    "group": "Patient, whose reports stay in one split",
    "line": "Line number, if a report has several rows",
    "split": "Given split",
    "keep": "Columns to keep for the export",
    "unique_ids": "Every report has an id of its own",
    "description": "Description for the reviewer",
    "focus": "Focus terms",
    "predictions": "Other models' answers",
    "exclude": "Labels to leave out",
    "merge": "Merge a spelling",
}
ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "gb18030": "Simplified Chinese",
    "big5": "Traditional Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
    "mac-roman": "Western, old Mac",
    "cp850": "Western, DOS",
}


@dataclass(frozen=True)
class Values:
    """What a column that may be a task holds."""

    spellings: list[str]
    nulls: list[str]


def naming_controls(message: str) -> str:
    """A message names keys of the study file, which here are controls."""

    def title(key: re.Match[str]) -> str:
        return f"“{re.split(r',| [(]', TITLES[key[1]])[0]}”" if key[1] in TITLES else key[0]

    message = re.sub(rf"^(?:data|tasks\..*?)\.({'|'.join(TITLES)})\b\S*: ", r"`\1`: ", message)
    return re.sub(r"`(\w+)`", title, message.removeprefix("data: "))


def pick_table(studies: Studies, turn: object) -> tuple[Path, str] | None:
    """The table, and its name for the user. Another `turn` clears the choice."""
    left, right = st.columns(2, gap="large")
    upload = left.file_uploader(
        "Upload a table: CSV, TSV, Excel, Parquet or JSON", key=f"upload-{turn}"
    )
    tables = {path.name: path for path in studies.tables()}
    picked = None
    if tables:
        picked = right.selectbox(
            "Or pick one from the studies folder", list(tables), index=None, key=f"pick-{turn}"
        )
    if upload is not None:
        return studies.keep_upload(
            digest(upload.file_id), upload.name, upload.getbuffer()
        ), upload.name
    return (tables[picked], picked) if picked else None


def choose_columns(names: list[str], guessed: Columns, source: str) -> Columns:
    def explain(role: str, chosen: object) -> None:
        if role in guessed.reasons and chosen == getattr(guessed, role):
            markup.caption(f"Guessed {guessed.reasons[role]}.")

    def several(key: str, role: str, most: int | None = None) -> tuple[str, ...]:
        with st.container():
            default = getattr(guessed, role)
            chosen = st.multiselect(
                TITLES[key], names, default, max_selections=most, key=f"{key}-{source}"
            )
            explain(role, tuple(chosen))
        return tuple(chosen)

    def one(key: str) -> str | None:
        options = [None, *names]
        with st.container():
            chosen = st.selectbox(
                TITLES[key],
                options,
                options.index(getattr(guessed, key)),
                format_func=lambda name: name or "None",
                key=f"{key}-{source}",
            )
            explain(key, chosen)
        return chosen

    with st.container(horizontal=True):
        text, labels = several("text", "text", 2), several("label", "labels")
        scores = several("score", "scores") if len(text) == 2 else ()
    with st.container(horizontal=True):
        report_id, group, line = one("id"), one("group"), one("line")
    with st.container(horizontal=True):
        split, keep = one("split"), several("keep", "keep")
        unique_ids = st.checkbox(
            TITLES["unique_ids"],
            guessed.unique_ids,
            key=f"unique-{source}",
            disabled=not report_id,
            help="Turn this off to keep reports whose id is missing or repeats another's.",
            width="stretch",
        )
    reasons = guessed.reasons if labels == guessed.labels else {}
    answers = _choose_answers(names, (*labels, *scores), guessed, source)
    explain("answers", answers)
    chosen = text, labels, scores, report_id, group, split, line, keep, unique_ids, answers
    return Columns(*chosen, reasons)


def _choose_answers(
    names: list[str], tasks: tuple[str, ...], guessed: Columns, source: str
) -> dict[str, dict[str, str]]:
    answers: dict[str, dict[str, str]] = {}
    for task in tasks:
        models = {own[task]: model for model, own in guessed.answers.items() if task in own}
        for column in st.multiselect(
            f"{TITLES['predictions']} for {markup.literal(task)}, to compare",
            [name for name in names if name != task],
            list(models),
            placeholder="Columns from a language model or a rule, if you have any",
            key=f"answers-{task}-{source}",
        ):
            answers.setdefault(models.get(column, f"column {column}"), {})[task] = column
    return answers


def describe_task(name: str, values: Values, source: str) -> dict[str, Any]:
    """The task's keys in the study file."""
    key = f"{name}-{source}"
    with st.container(border=True):
        markup.heading(name, level=5)
        with st.container(horizontal=True):
            description = st.text_input(TITLES["description"], key=f"description-{key}")
            focus = st.multiselect(
                TITLES["focus"],
                [],
                accept_new_options=True,
                placeholder="Optional words that stand near the finding",
                key=f"focus-{key}",
            )
            exclude = st.multiselect(
                TITLES["exclude"],
                values.spellings,
                values.nulls,
                accept_new_options=True,
                key=f"exclude-{key}",
            )
        merge = _choose_merges(values.spellings, key)
    return {"description": description.strip(), "focus": focus, "exclude": exclude, "merge": merge}


def _choose_merges(spellings: list[str], key: str) -> dict[str, str]:
    """A further row appears when one is filled in."""
    merge: dict[str, str] = {}
    for row in range(len(spellings)):
        with st.container(horizontal=True):
            spelling = st.selectbox(
                TITLES["merge"], spellings, None, key=f"merge-{row}-{key}", width=260
            )
            label = st.selectbox(
                "Into the label",
                spellings,
                None,
                accept_new_options=True,
                key=f"into-{row}-{key}",
                width=260,
            )
        if spelling and label and label.strip():
            merge[spelling] = label
        elif not st.session_state.get(f"merge-{row + 1}-{key}"):
            break
    return merge
