"""Gold RSA: whether pairs with like scores lie close, in each representation and in their sum."""

import streamlit as st

from pages.shared.analysis import show_rows
from pages.shared.choices import choose, choose_part, choose_run_of, switch
from sufo_core.analyses import gold_rsa
from sufo_core.analyses.decoding import STAGES, TOO_FEW
from sufo_core.study.reader import Study

VIEWS = ("Reweighted", "Layer by layer", "Matrices")


def render(study: Study) -> None:
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    with controls:
        part = choose_part(study)
        view = switch("Show", "rsa_view", VIEWS)
    if not (runs := gold_rsa.analysed_runs(part)):
        show_rows([TOO_FEW])
        return
    if view == "Layer by layer":
        show_rows([gold_rsa.layers_chart(part), gold_rsa.gold_chart(part)])
        return
    with controls:
        shown = part, choose_run_of(runs), choose("Stage", "stage", STAGES[::-1], width=150)
    if view == "Matrices":
        show_rows([gold_rsa.matrices_chart(*shown)])
        return
    weights = gold_rsa.weights_chart(*shown), gold_rsa.layer_weights_chart(*shown)
    show_rows([gold_rsa.best_sheet(part), weights])
