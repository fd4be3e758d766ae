"""Similarity: how well each model and their ensemble give the gold scores."""

import streamlit as st

from pages.shared import charts, markup
from pages.shared.choices import choose, choose_tested
from pages.shared.reports import report_panel
from sufo_core.analyses import similarity
from sufo_core.config.models import ENSEMBLE
from sufo_core.study.reader import Study


def render(study: Study) -> None:
    part, task = choose_tested(study)
    scores = similarity.score_sheet(part)
    left, right = st.columns(2, gap="large")
    with left:
        charts.show_sheet(scores, "scores")
    with right:
        charts.show(similarity.correlation_chart(part), "correlation")
    models = sorted(scores.data["model"], key=lambda model: model != ENSEMBLE)
    left, right = st.columns(2, gap="large")
    with right:
        model = choose("Predictions of", "predictor", models)
    with left:
        pairs = similarity.predicted_pairs(part, model)
        chart, axes = similarity.gold_chart(pairs), {"x": "score", "y": "predicted"}
        picked = charts.pick_reports(study, chart, f"gold-{task}-{model}", pairs, axes)
    with right:
        if len(picked):
            report_panel(study, task, picked, {"score": "Gold", "predicted": "Predicted"})
        else:
            markup.caption("Click a point to read its pair.")
