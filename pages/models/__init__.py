"""Models: which to trust, how they differ on one task, and how they bear imbalance."""

import streamlit as st

from pages.models.disagreements import show_disagreements
from pages.shared import charts, markup
from pages.shared.choices import choose_part, require_runs
from sufo_core.charts import models, verdict
from sufo_core.study import comparison
from sufo_core.study.reader import Study


def render(study: Study) -> None:
    require_runs(study)
    if len(comparison.summary(study.headline())):
        markup.verdict(verdict.verdict(study))
        charts.show_sheet(verdict.models_by_tasks(study), "models")
        if cautions := verdict.cautions(study):
            markup.notice(" ".join(cautions))
    # The experiment comes first where it is all that the study holds.
    for section in (_one_task, _imbalance) if study.only().runs() else (_imbalance, _one_task):
        section(study)


def _one_task(study: Study) -> None:
    with st.container(horizontal=True):
        part = choose_part(study)
    is_tested = len(comparison.summary(part)) > 0
    if is_tested:
        left, right = st.columns(2, gap="large")
        with left:
            charts.show(models.differences(part), "differences")
        with right:
            charts.show(models.label_accuracy(part), "labels")
        charts.show(models.confusion(part), "confusion")
    else:
        markup.caption("Scores appear once a model has finished every fold of this task.")
    charts.show(models.learning_curves(part), "learning")
    if is_tested:
        show_disagreements(part)


def _imbalance(study: Study) -> None:
    for task in comparison.imbalanced_tasks(study):
        charts.show(models.imbalance(study, task), f"imbalance-{task}")
