"""Export: the annotated outlier table, as CSV."""

import streamlit as st

from pages.shared import markup
from sufo_core.review.export import annotated_table
from sufo_core.spreadsheet import csv_bytes
from sufo_core.study.reader import Study


def render(study: Study) -> None:
    markup.heading("Annotated outlier table", level=1)
    markup.caption(
        "A row for each queued report and task, with its verdict so far. The file holds report "
        "ids and reviewers' names; text and notes, which may identify a patient, only if you ask."
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        text = st.checkbox("Include report text")
        notes = st.checkbox("Include notes")
        st.download_button(
            "Download CSV",
            # Made at the click, so that it holds the verdicts given since this page opened.
            lambda: csv_bytes(annotated_table(study, text=text, notes=notes)),
            file_name="annotated-outliers.csv",
            mime="text/csv",
            type="primary",
            on_click="ignore",
        )
    table = annotated_table(study, text=text, notes=notes)
    markup.caption(f"{len(table)} rows, {(table['category'] != '').sum()} with a verdict.")
    first = ["task", "rank", "report_id", "label", "review", "category_name", "corrected_label"]
    st.dataframe(
        table,
        hide_index=True,
        height=440,
        placeholder="",
        column_order=[*first, *table.columns.drop(first)],
    )
