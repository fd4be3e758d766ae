"""Export: the annotated outlier table or the review's history, in four formats."""

from functools import partial

import streamlit as st

from pages.export.corrected import show_corrected
from pages.export.downloads import Extras
from pages.shared import markup
from pages.shared.verdict_table import show_verdict_table
from sufo_core.review import audit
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
    extras = Extras()
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        rows = st.segmented_control(
            "Rows",
            [*ROWS, CORRECTED],
            default="Final verdicts",
            required=True,
            label_visibility="collapsed",
        )
        text = extras.ask("Include report text", "text")
        notes = rows != CORRECTED and extras.ask("Include notes", "notes")
        columns = tuple(
            name
            for index, name in enumerate(dict.fromkeys(study.settings.data.keep))
            if extras.ask(f"Include {markup.literal(name)}", f"column{index}")
        )
    contents = Contents(rows == "Whole history", text, notes, columns)
    if rows == CORRECTED:
        show_corrected(study, contents, extras)
        return
    with st.container(horizontal=True):
        for suffix, kind in FORMATS.items():
            make = partial(_file, contents, kind)
            extras.offer(study, kind.name, ROWS[rows] + suffix, kind.media_type, make)
    table = export_table(study, contents)
    unresolved = 0 if contents.history else (table["review"] == "unresolved").sum()
    markup.caption(
        f"{len(table)} rows, {(table['category'] != '').sum()} with a verdict"
        + (f", {unresolved} unresolved." if unresolved else ".")
    )
    for sentences in audit.findings(study):
        markup.caption(sentences)
    first = [] if contents.history else FIRST
    show_verdict_table(study, table[[*first, *table.columns.drop(first)]])


def _file(contents: Contents, kind: Format, study: Study) -> bytes:
    return kind.write(study, export_table(study, contents))
