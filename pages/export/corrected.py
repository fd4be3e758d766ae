"""The table with the review's corrections, and a rerun on it."""

from functools import partial

import streamlit as st

from pages.export.downloads import Extras
from pages.shared import markup
from pages.shared.navigation import page
from pages.shared.study import chosen_project
from sufo_core.review.batches import reviewed_rows
from sufo_core.review.correction import corrected_table, corrections, require_every_label
from sufo_core.review.export import Contents
from sufo_core.spreadsheet import csv_bytes
from sufo_core.study.reader import Study


def show_corrected(study: Study, contents: Contents, extras: Extras) -> None:
    changed, added = len(corrections(study)), len(reviewed_rows(study))
    markup.caption(
        f"A row for each report, with {changed} more label(s) corrected, the original label and "
        "the split. `sufo correct` writes all the columns of your table, and a study file to rerun."
        + f" A rerun also takes in the {added} new report(s) that people have labelled."
        * bool(added)
    )
    project = chosen_project()
    with st.container(horizontal=True):
        if project and st.button("Rerun on the corrected labels", disabled=not (changed or added)):
            project.correct()
            st.switch_page(page("studies"))
        require_every_label(study)
        extras.offer(study, "CSV", "corrected-table.csv", "text/csv", partial(_file, contents))


def _file(contents: Contents, study: Study) -> bytes:
    return csv_bytes(corrected_table(study, contents))
