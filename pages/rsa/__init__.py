"""RSA: how far fine-tuning moved each layer, and how alike the models are."""

import streamlit as st

from pages.shared import charts, markup
from pages.shared.choices import choose, choose_part
from sufo_core.analyses import rsa
from sufo_core.analyses.items import ALONG
from sufo_core.study.reader import Study


def render(study: Study) -> None:
    with st.container(horizontal=True):
        measures, axes = rsa.MEASURES, ALONG
        measure = choose("Measure", "measure", list(measures), describe=measures.__getitem__)
        along = choose("Against", "along", list(axes), describe=lambda x: str(axes[x]["title"]))
    changes = st.container()
    with st.container(horizontal=True):
        part = choose_part(study)
    with changes:
        ((_, variant),) = part.parts()
        charts.show(rsa.rsa_chart(study.only(variant=variant), measure, along), "rsa")
    if between := rsa.model_rsa_chart(part, measure):
        charts.show(between, "model-rsa")
    elif len({run.id.model for run in part.runs()}) > 1:
        markup.caption(
            "Model against model appears when `sufo run` ends. It needs both models' features, "
            "which are lost if the study's cache is deleted before then."
        )
