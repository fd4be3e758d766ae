"""Models: which to trust, how they differ on one task, and how they bear imbalance."""

import streamlit as st

from pages.models.disagreements import show_disagreements
from pages.shared import charts, markup
from pages.shared.analysis import show_rows
from pages.shared.choices import choose_labels, choose_part, switch
from sufo_core.analyses import abstention, comparison, models
from sufo_core.study.reader import Study

SCORES, MISTAKES, IMBALANCE = "Scores", "Mistakes", "Imbalance"
LEARNING, ABSTENTION = "Learning", "Abstention"
NO_CONFIDENCE = (
    "This needs a model that has learned every fold of the whole task, with its probabilities. A "
    "study of format 1 did not keep those."
)


def render(study: Study) -> None:
    if len(comparison.summary(study.headline())):
        markup.verdict(comparison.recommendation(study))
        charts.show_sheet(comparison.models_sheet(study), "models")
        if cautions := comparison.cautions(study):
            markup.notice(" ".join(cautions))
    # One view at a time: a browser freezes while it draws every chart.
    with st.container(horizontal=True, vertical_alignment="bottom"):
        view = switch("Show", "about", _views(study))
        part = study if view == IMBALANCE else choose_part(study, answers=True)
    if view == IMBALANCE:
        show_rows(models.ANALYSIS.charts(study))
    elif view in (SCORES, MISTAKES):
        _show_tested(part, view)
    elif not part.runs():
        markup.caption("No model has been trained on this task yet.")
    elif view == LEARNING:
        show_rows([models.learning_chart(part)])
    else:
        show_rows([*abstention.charts(part)] or [NO_CONFIDENCE])


def _views(study: Study) -> list[str]:
    views = [SCORES, MISTAKES, *([LEARNING, ABSTENTION] if study.runs() else [])]
    if not models.imbalanced_tasks(study):
        return views
    # The experiment comes first where it is all that the study holds.
    return [*views, IMBALANCE] if study.headline() is study.only() else [IMBALANCE, *views]


def _show_tested(part: Study, view: str) -> None:
    if comparison.summary(part).empty:
        markup.caption(models.NO_SCORES)
        return
    names = choose_labels(part, part.parts(answers=True)[0][0])
    if view == SCORES:
        show_rows([(models.differences_chart(part), models.labels_chart(part, names))])
    else:
        show_rows([models.confusion_chart(part, names)])
        show_disagreements(part)
