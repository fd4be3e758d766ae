"""Errors: why the ensemble misjudges pairs, by the reviewers' verdicts and by surface features."""

import streamlit as st

from pages.shared import access, markup
from pages.shared.analysis import show_rows
from pages.shared.choices import choose_tested
from pages.shared.navigation import open_review
from sufo_core.analyses import errors
from sufo_core.study.reader import Study


def render(study: Study) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        part, task = choose_tested(study)
        if st.button("Sort the worst pairs", type="primary"):
            open_review(task)
    if errors.surface_features(part).empty:
        markup.caption("No model has learned this task, so there are no errors to explain.")
        return
    if access.is_lead():  # The counts are other people's verdicts.
        show_rows([tuple(errors.cause_charts(part))])
    show_rows([errors.surface_sheet(part)])
