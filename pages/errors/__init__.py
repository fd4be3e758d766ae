"""Errors: why the ensemble misjudges pairs, by the reviewers' verdicts and by surface features."""

import streamlit as st

from pages.shared import access, charts
from pages.shared.choices import choose_tested
from pages.shared.navigation import open_review
from sufo_core.charts import similarity
from sufo_core.study.reader import Study


def render(study: Study) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        part, task = choose_tested(study)
        if st.button("Sort the worst pairs", type="primary"):
            open_review(task)
    # The counts are other people's verdicts.
    if access.is_lead():
        for column, chart in zip(st.columns(2, gap="large"), similarity.causes(part), strict=True):
            with column:
                charts.show(chart, chart.title)
    charts.show_sheet(similarity.surface(part), "surface")
