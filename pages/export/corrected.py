"""The table with the review's corrections, and a rerun on it."""

import streamlit as st

from pages.shared import markup
from pages.shared.failures import discreet
from pages.shared.navigation import page
from pages.shared.study import chosen_project, studies
from sufo_core.review.correction import corrected_table, corrections, held_table
from sufo_core.spreadsheet import csv_bytes
from sufo_core.study.reader import Study


def show_corrected(study: Study, *, text: bool) -> None:
    def file() -> bytes:
        with discreet():
            return csv_bytes(corrected_table(study, held_table(study, text=text)))

    changed = len(corrections(study))
    markup.caption(
        f"A row for each report, with {changed} label(s) corrected, the original label and the "
        "split. It has those of your columns that the study holds; `sufo correct` writes them all, "
        "and a study to rerun."
    )
    project, folder = chosen_project(), studies()
    with st.container(horizontal=True):
        st.download_button(
            "Download CSV",
            file,
            "corrected-table.csv",
            "text/csv",
            type="primary",
            on_click="ignore",
        )
        if project and folder and st.button("Rerun on the corrected labels", disabled=not changed):
            folder.correct(project).start()
            st.switch_page(page("studies"))
