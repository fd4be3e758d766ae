"""Overview: what the study is, what it found, the review so far, and where to go next."""

from collections.abc import Iterator

import pandas as pd
import streamlit as st

from pages.shared import access, charts, markup
from pages.shared.navigation import TITLES, open_pages, open_review, page
from sufo_core.analyses import comparison, correction, similarity
from sufo_core.analyses.base import unknown_patients
from sufo_core.analyses.items import listed, with_interval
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
            # With no task to carry over, the desk goes to where this person stopped.
            st.session_state.get("choices", {}).pop("task", None)
            st.switch_page(page("review"))
    charts.load_scripts()
    markup.caption(_description(study))
    for finding in _findings(study):
        markup.verdict(finding)
    if waiting := len(study.manifest.runs) - len(study.ended):
        markup.notice(_waiting(study, waiting))
    if failed := len(study.ended) - len(study.runs(learned_only=True)):
        markup.notice(
            f"{failed} run(s) diverged or predict one label only, so the queue leaves them out. "
            "`sufo show DIR runs` names them."
        )
    for notice in outlook.queue_notices(study, only_near_chance=True):
        markup.notice(notice)

    left, right = st.columns([2, 3], gap="large")
    with right:
        _scores(study)
    with left:
        _review(study, progress)
        markup.heading("Where to go next")
        with st.container(gap=None):
            allowed = open_pages(study)
            for name in (name for name in NEXT if name in allowed):
                st.page_link(page(name), label=f"**{TITLES[name]}** · {NEXT[name]}")
    if access.is_lead() and (corrected := correction.sheet(study)):
        charts.show_sheet(corrected, "before-after")
    _contents(study)


def _description(study: Study) -> str:
    tasks, count, planned = list(study.settings.tasks), len(study.models), len(study.planned)
    return (
        f"This study compares {count} model{'s' * (count != 1)} at reading {listed(tasks)} from "
        f"{len(study.reports):,} reports. The reports whose recorded answer the models doubt are "
        "queued for a person to review."
        + (f" Runs finished: {len(study.ended)} of {planned}." if planned else "")
    )


def _findings(study: Study) -> Iterator[str]:
    if len(comparison.summary(study.of_kind(CLASSIFICATION).only())):
        yield comparison.recommendation(study)
    for task, own in similarity.similarity(study).groupby("task", sort=False):
        best = own.sort_values("pearson", ascending=False).iloc[0]
        score = with_interval(best["pearson"], best["pearson_low"], best["pearson_high"])
        yield f"On {task}, {best['model']} follows the gold scores most closely: Pearson {score}."
    if access.is_lead():
        yield from audit.findings(study)


def _waiting(study: Study, runs: int) -> str:
    ended = {run.id for run in study.ended}
    models = dict.fromkeys(run.model for run in study.manifest.runs if run not in ended)
    return (
        f"Waiting for {runs} of {len(study.manifest.runs)} training runs, of {listed([*models])}. "
        "Reload this page to see each result as it comes. If the training has stopped, start it "
        "again on the Studies page or with `sufo run`, and it goes on from where it was."
    )


def _scores(study: Study) -> None:
    shown = study.of_kind(CLASSIFICATION).headline()
    has_labels, has_scores = len(comparison.summary(shown)), len(similarity.similarity(study))
    if has_labels:
        charts.show(comparison.scores_chart(shown), "scores")
    if has_scores:
        charts.show(similarity.scores_chart(study), "similarity")
    if has_labels or has_scores:
        for caveat in unknown_patients(study):
            markup.notice(caveat)
    else:
        markup.heading("Scores")
        markup.caption("Scores appear once a model has learned a task and has been tested on it.")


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
