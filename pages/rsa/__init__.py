"""RSA: how far fine-tuning moved each layer, a chart a task."""

import streamlit as st

from pages.shared import charts, markup
from pages.shared.choices import choose, require_runs
from sufo_core.figures.curves import rsa_figure
from sufo_core.study import tables
from sufo_core.study.reader import Study


def render(study: Study) -> None:
    require_runs(study)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        measure = choose("Correlation", "measure", ["pearson", "spearman"], describe=str.title)
        markup.caption(
            "Each curve correlates the distances between reports before and after fine-tuning, "
            "as a mean over the model's runs: the lower it falls, the more that layer changed."
        )
    by_task = list(tables.rsa(study).groupby("task", sort=False))
    for start in range(0, len(by_task), 2):
        for column, (task, rows) in zip(st.columns(2), by_task[start:], strict=False):
            with column, st.container(border=True, gap=None):
                markup.heading(str(task))
                charts.show(rsa_figure(rows, list(study.settings.models), measure), f"rsa-{task}")
