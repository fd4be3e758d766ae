"""Export: the annotated outlier table or the review's history, in four formats."""

from functools import partial

import streamlit as st

from pages.export.corrected import show_corrected
from pages.shared import markup
from pages.shared.failures import discreet
from pages.shared.verdict_table import show_verdict_table
from sufo_core.review.export import Contents, export_table
from sufo_core.review.formats import FORMATS, Format
from sufo_core.study.reader import Study

CORRECTED = "Corrected table"
ROWS = {"Final verdicts": "annotated-outliers", "Whole history": "review-history"}
FIRST = ["task", "rank", "report_id", "label", "review", "category_name", "corrected_label"]


def render(study: Study) -> None:
    markup.heading("Annotated outlier table", level=1)
    markup.caption(
        "A row for each queued report and task, with its final verdict so far. The file holds "
        "report ids and reviewers' names; text and notes, which may identify a patient, only if "
        "you ask."
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        rows = st.segmented_control(
            "Rows",
            [*ROWS, CORRECTED],
            default="Final verdicts",
            required=True,
            label_visibility="collapsed",
        )
        text = st.checkbox("Include report text")
        notes = rows != CORRECTED and st.checkbox("Include notes")
        columns = []
        if rows != CORRECTED and (kept := list(study.kept().columns)):
            columns = st.multiselect(
                "Your columns",
                kept,
                placeholder="Your columns",
                label_visibility="collapsed",
                width=320,
            )
    if rows == CORRECTED:
        show_corrected(study, text=text)
        return
    contents = Contents(rows == "Whole history", text, notes, tuple(columns))
    with st.container(horizontal=True):
        for suffix, kind in FORMATS.items():
            st.download_button(
                f"Download {kind.name}",
                # Made at the click, so that it holds the verdicts given since this page opened.
                partial(_file, study, contents, kind),
                file_name=ROWS[rows] + suffix,
                mime=kind.media_type,
                type="primary" if suffix == ".xlsx" else "secondary",
                on_click="ignore",
            )
    table = export_table(study, contents)
    unresolved = 0 if contents.history else (table["review"] == "unresolved").sum()
    markup.caption(
        f"{len(table)} rows, {(table['category'] != '').sum()} with a verdict"
        + (f", {unresolved} unresolved." if unresolved else ".")
    )
    first = [] if contents.history else FIRST
    show_verdict_table(study, table[[*first, *table.columns.drop(first)]])


def _file(study: Study, contents: Contents, kind: Format) -> bytes:
    with discreet():
        return kind.write(study, export_table(study, contents))
