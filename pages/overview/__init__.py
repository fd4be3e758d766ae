"""Overview: what the study holds, its scores, the review so far, and where to go next."""

import pandas as pd
import streamlit as st

from pages.shared import access, charts, markup
from pages.shared.navigation import TITLES, open_pages, open_review, page
from sufo_core.charts import correction, models, similarity, verdict
from sufo_core.review import summary
from sufo_core.study import comparison, tables
from sufo_core.study import similarity as pairs
from sufo_core.study.reader import Study

NEXT = {
    "review": "Judge the flagged reports, one key each.",
    "models": "See which model to trust.",
    "similarity": "See how well the models give the scores.",
    "errors": "See why they misjudge some pairs.",
    "decoding": "See which layer holds the score.",
    "gold_rsa": "See whether pairs with like scores lie close.",
    "probing": "See what each layer knew beforehand.",
    "rsa": "See which layers fine-tuning changed.",
    "dynamics": "See where and when the labels come apart.",
    "sparsity": "See how few directions hold the answer.",
    "outliers": "See which reports fall outside their label.",
    "team": "See how far the reviewers agree.",
    "export": "Download the table with the verdicts.",
}


def render(study: Study) -> None:
    progress = summary.progress(study)
    markup.heading(study.settings.title, level=1)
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
            f"{failed} run(s) diverged or predict one label only, so their outliers are not "
            "queued. `sufo show DIR runs` names them."
        )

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
    shown = study.labelled().headline()
    has_labels, has_scores = len(comparison.summary(shown)), len(pairs.similarity(study))
    if has_labels:
        charts.show(models.scores(shown), "scores")
        markup.verdict(verdict.verdict(study))
    if has_scores:
        charts.show(similarity.scores(study), "similarity")
    if not (has_labels or has_scores):
        markup.heading("Scores")
        markup.caption("Scores appear once a model has finished every fold of a task.")


def _review(study: Study, progress: pd.DataFrame) -> None:
    markup.heading("Review")
    for task, queued, reviewed, hard, _ in progress.to_numpy():
        with st.container(horizontal=True, vertical_alignment="center"):
            found = f", {hard} hard" if access.is_lead() and not study.is_scored(task) else ""
            markup.progress(task, reviewed, queued, f"{reviewed} of {queued}{found}")
            if st.button("Review", key=f"review-{task}", disabled=not queued):
                open_review(task)


def _contents(study: Study) -> None:
    markup.heading("What the study holds")
    rows = []
    for task in study.settings.tasks:
        labels = study.input_table("labels", task)["label"].value_counts()
        reasons = study.input_table("left_out", task)["reason"].value_counts()
        if study.is_scored(task):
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
    left_out = tables.left_out(study)
    if len(left_out):
        with st.expander("Reports left out, by id"):
            st.dataframe(left_out, hide_index=True)
    markup.table(
        ["Model", "Source", "Group"],
        (
            (name, model.source or "saved features", model.group)
            for name, model in study.models.items()
        ),
    )
