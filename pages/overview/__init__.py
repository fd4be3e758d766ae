"""Overview: what the study holds, its scores, the review so far, and where to go next."""

import pandas as pd
import streamlit as st

from pages.shared import access, charts, markup
from pages.shared.navigation import TITLES, open_pages, open_review, page
from sufo_core.analyses import comparison, correction, similarity
from sufo_core.analyses.base import unknown_patients
from sufo_core.analyses.registry import PAGES
from sufo_core.queue import outlook
from sufo_core.review import audit, summary
from sufo_core.study.reader import Study
from sufo_core.tasks import CLASSIFICATION

NEXT = {
    "review": "Judge the flagged reports, one key each.",
    **{name: analysis.purpose for name, analysis in PAGES.items()},
    "team": "See how far the reviewers agree.",
    "export": "Download the table with the verdicts.",
}


def render(study: Study) -> None:
    progress = summary.progress(study)
    with st.container(horizontal=True, vertical_alignment="center"):
        markup.heading(study.settings.title, level=1)
        if st.button("Continue reviewing", type="primary"):
            st.switch_page(page("review"))
    counts: dict[str, str | int] = {
        "Reports": f"{len(study.reports):,}",
        "Tasks": len(study.settings.tasks),
        "Models": len(study.models),
        "Runs finished": f"{len(study.ended)} of {len(study.manifest.runs)}",
        "Queue reviewed": f"{progress['reviewed'].sum()} of {progress['queued'].sum()}",
    }
    for column, (name, count) in zip(st.columns(len(counts)), counts.items(), strict=True):
        column.metric(name, count, border=True)
    if failed := len(study.ended) - len(study.runs(learned_only=True)):
        markup.notice(
            f"{failed} run(s) diverged or predict one label only, so the queue leaves them out. "
            "`sufo show DIR runs` names them."
        )
    for notice in outlook.queue_notices(study, only_near_chance=True):
        markup.notice(notice)

    left, right = st.columns([3, 2], gap="large")
    with left:
        _scores(study)
    with right:
        _review(study, progress)
        markup.heading("Where to go next")
        with st.container(gap=None):
            allowed = open_pages(study)
            for name in (name for name in NEXT if name in allowed):
                st.page_link(page(name), label=f"**{TITLES[name]}** · {NEXT[name]}")
    if access.is_lead() and (corrected := correction.sheet(study)):
        charts.show_sheet(corrected, "before-after")
    _contents(study)


def _scores(study: Study) -> None:
    shown = study.of_kind(CLASSIFICATION).headline()
    has_labels, has_scores = len(comparison.summary(shown)), len(similarity.similarity(study))
    if has_labels:
        charts.show(comparison.scores_chart(shown), "scores")
        markup.verdict(comparison.recommendation(study))
    if has_scores:
        charts.show(similarity.scores_chart(study), "similarity")
    if has_labels or has_scores:
        for caveat in unknown_patients(study):
            markup.notice(caveat)
    else:
        markup.heading("Scores")
        markup.caption("Scores appear once a model has finished every fold of a task.")


def _review(study: Study, progress: pd.DataFrame) -> None:
    markup.heading("Review")
    for task, queued, reviewed, hard, _ in progress.to_numpy():
        with st.container(horizontal=True, vertical_alignment="center"):
            found = (
                f", {hard} hard" if access.is_lead() and study.kind(task).has_hard_reports else ""
            )
            markup.progress(task, reviewed, queued, f"{reviewed} of {queued}{found}")
            if st.button("Review", key=f"review-{task}"):
                open_review(task)
        if queued and (expected := outlook.expected_errors(study, task)) is not None:
            markup.caption(f"The models expected about {expected:.0f} wrong labels in this queue.")
    if access.is_lead():
        for sentences in audit.findings(study):
            markup.verdict(sentences)


def _contents(study: Study) -> None:
    markup.heading("What the study holds")
    rows = []
    for task in study.settings.tasks:
        labels = study.input_table("labels", task)["label"].value_counts()
        reasons = study.input_table("left_out", task)["reason"].value_counts()
        if study.kind(task).has_ordered_labels:
            held = "scores from {:g} to {:g}".format(
                *labels.index.astype(float).to_series().agg(["min", "max"])
            )
        else:
            held = ", ".join(f"{name} ({labels[name]})" for name in study.label_names(task))
        rows.append(
            (
                *(task, labels.sum(), held),
                ", ".join(f"{reason} ({count})" for reason, count in reasons.items()) or "none",
            )
        )
    markup.table(["Task", "Reports used", "Labels", "Left out"], rows)
    left_out = study.input_table("left_out")
    if len(left_out):
        with st.expander("Reports left out, by id"):
            st.dataframe(left_out, hide_index=True)
    markup.table(
        ["Model", "Source", "Group"],
        (
            (
                name,
                model.source or ("a column of answers" if model.predictions else "saved features"),
                model.group,
            )
            for name, model in study.models.items()
        ),
    )
