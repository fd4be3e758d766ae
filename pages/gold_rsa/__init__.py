"""Gold RSA: whether pairs with like scores lie close, in each representation and in their sum."""

import streamlit as st

from pages.shared import charts
from pages.shared.choices import choose, choose_analysed, choose_run_of, switch
from sufo_core.charts import representations
from sufo_core.study.reader import Study

VIEWS = ("Reweighted", "Layer by layer", "Matrices")


def render(study: Study) -> None:
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    with controls:
        part = choose_analysed(study)
        view = switch("Show", "rsa_view", VIEWS)
    if view == "Layer by layer":
        charts.show(representations.layer_reweighting(part), "within")
        charts.show(representations.gold_rsa(part), "basic")
        return
    with controls:
        run = choose_run_of([run for run in part.runs() if len(run.table("matrices"))])
        stage = choose("Stage", "stage", representations.STAGES[::-1], width=150)
    if view == "Matrices":
        charts.show(representations.matrices(run, stage), "matrices")
        return
    charts.show_sheet(representations.best_rsa(part), "best")
    left, right = st.columns(2, gap="large")
    with left:
        charts.show(representations.weights(run, stage), "weights")
    with right:
        charts.show(representations.layer_weights(run, stage), "layer-weights")
