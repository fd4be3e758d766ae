"""Clinical scores: one model's scores by label and by subgroup."""

import streamlit as st

from pages.shared.analysis import show_rows
from pages.shared.choices import choose, choose_part
from sufo_core.analyses import clinical
from sufo_core.errors import SufoError
from sufo_core.study.reader import Study


def render(study: Study) -> None:
    with st.container(horizontal=True):
        part = choose_part(study, answers=True)
        if not (tested := clinical.tested_models(part)):
            raise SufoError("Scores appear once a model has finished every fold of this task.")
        one = tested[choose("Model", "model", list(tested))]
    rows = [*clinical.model_sheets(part, one), clinical.probability_sheet(part)]
    if not study.settings.data.keep:
        rows.append(
            "For scores by hospital or year, name such columns under `keep` in the study file."
        )
    show_rows(rows)
