"""Outliers: of one run or across models, under the study's rectangles or any others."""

from functools import lru_cache

import streamlit as st

from pages.outliers import across, one_run
from pages.shared import markup
from pages.shared.choices import choose, slide, switch
from sufo_core.config.settings import Analysis
from sufo_core.config.study_file import changed_analysis
from sufo_core.study.reader import Study

SCOPES = {"One run": one_run.render, "Across models": across.render}
METHODS = {"labels": "by label", "kmeans": "k-means"}
FENCES = [quarter / 4 for quarter in range(1, 33)]


def render(study: Study) -> None:
    own = study.settings.analysis
    with st.container(horizontal=True, vertical_alignment="bottom"):
        scope = switch("Show", "scope", list(SCOPES))
        controls = st.container(horizontal=True, vertical_alignment="bottom", width="content")
        methods = sorted(METHODS, key=lambda method: method != own.rectangles)
        method = choose(
            "Rectangles", "rectangles", methods, width=110, describe=METHODS.__getitem__
        )
        fence = slide("Fence, in IQRs", "fence", sorted({*FENCES, own.fence}), own.fence)
    analysis = changed_analysis(own, method, fence)
    if analysis != own:
        markup.notice(
            f"You are only exploring: the study keeps its rectangles ({METHODS[own.rectangles]}, "
            f"fence {own.fence:g}). To change those, set [analysis] in the study file."
        )
    SCOPES[scope](_exploring(study, analysis), controls)


@lru_cache(maxsize=4)  # Each is a whole study, with its charts.
def _exploring(study: Study, analysis: Analysis) -> Study:
    return study.exploring(analysis)
