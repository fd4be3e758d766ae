"""Models: which to trust, how they differ on one task, and how they bear imbalance."""

import streamlit as st

from pages.models.disagreements import show_disagreements
from pages.shared import charts, markup
from pages.shared.analysis import show_rows
from pages.shared.choices import choose_labels, choose_part
from sufo_core.analyses import abstention, comparison, models
from sufo_core.study.reader import Study


def render(study: Study) -> None:
    if len(comparison.summary(study.headline())):
        markup.verdict(comparison.recommendation(study))
        charts.show_sheet(comparison.models_sheet(study), "models")
        if cautions := comparison.cautions(study):
            markup.notice(" ".join(cautions))
    # The experiment comes first where it is all that the study holds.
    for section in (
        (_one_task, _imbalance) if study.headline() is study.only() else (_imbalance, _one_task)
    ):
        section(study)


def _one_task(study: Study) -> None:
    with st.container(horizontal=True):
        part = choose_part(study, answers=True)
    names = choose_labels(study, part.parts(answers=True)[0][0])
    show_rows(models.task_charts(part, names))
    if len(comparison.summary(part)):
        show_disagreements(part)
    if part.runs():
        show_rows(abstention.charts(part))


def _imbalance(study: Study) -> None:
    show_rows(models.ANALYSIS.charts(study))
