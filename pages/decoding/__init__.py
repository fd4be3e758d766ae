"""Decoding: which layer and representation holds the gold score."""

import streamlit as st

from pages.shared import charts
from pages.shared.choices import choose_analysed
from sufo_core.charts import representations
from sufo_core.study.reader import Study


def render(study: Study) -> None:
    part = choose_analysed(study)
    left, right = st.columns(2, gap="large")
    with left:
        charts.show_sheet(representations.best_decoding(part), "best")
    with right:
        charts.show_sheet(representations.least_depth(part), "depth")
    charts.show(representations.decoding(part), "decoding")
