"""Sparsity: how few components hold the variance and the answer; and perplexity."""

import streamlit as st

from pages.shared import charts, markup
from pages.shared.choices import choose_part, require_runs
from sufo_core.charts import sparsity
from sufo_core.study.reader import Study


def render(study: Study) -> None:
    require_runs(study)
    with st.container(horizontal=True):
        part = choose_part(study)
    charts.show(sparsity.component_probing(part), "components")
    left, right = st.columns(2, gap="large")
    with left:
        charts.show(sparsity.variance(part), "variance")
    with right:
        if perplexity := sparsity.perplexity(part):
            charts.show(perplexity, "perplexity")
        else:
            markup.heading("Perplexity")
            markup.caption(sparsity.unscored(part))
