"""Probing: what a linear classifier reads from each frozen layer."""

import streamlit as st

from pages.shared import charts
from pages.shared.choices import choose_part, require_runs
from sufo_core.charts import layers
from sufo_core.study.reader import Study


def render(study: Study) -> None:
    require_runs(study)
    with st.container(horizontal=True):
        part = choose_part(study)
    charts.show(layers.probing(part), "probing")
    charts.show_sheet(layers.last_layer_probing(study), "last-layer")
