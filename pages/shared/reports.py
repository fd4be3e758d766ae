"""The side panel that lists picked reports and shows one."""

from html import escape

import pandas as pd
import streamlit as st

from pages.shared.navigation import open_review
from sufo_core.figures.report import marked_report
from sufo_core.hashing import digest
from sufo_core.study.reader import Study

LISTED = {"report_id": "Report", "label": "Label", "predicted": "Predicted", "status": "Status"}
LEGEND = '<mark>search word</mark> <span class="read">read by the models</span>'


def report_html(study: Study, task: str, report_id: str) -> str:
    text = str(study.reports.at[report_id, "text"])
    return marked_report(text, study.settings.tasks[task].focus, study.passages(task, report_id))


def report_panel(study: Study, task: str, reports: pd.DataFrame) -> None:
    """Of rows (report_id, split, label, predicted, status): the only one, or a list of them."""
    if len(reports) > 1:
        picked = st.dataframe(
            reports[list(LISTED)].rename(columns=LISTED),
            key=f"list-{digest(task, reports['report_id'].tolist())}",
            hide_index=True,
            height=min(35 * len(reports) + 38, 213),
            on_select="rerun",
            selection_mode="single-row-required",
        )
        reports = reports.iloc[picked["selection"]["rows"] or [0]]
    report = reports.iloc[0]
    report_id = report["report_id"]
    with st.container(horizontal=True, vertical_alignment="center"):
        facts = "Label {label}, predicted {predicted}; {split} split".format_map(report.to_dict())
        facts += "" if report["status"] == "inside" else f", {report['status']}"
        st.html(f'<b class="sufo-id">{escape(report_id)}</b><br>{escape(facts)}')
        key = str(study.reports.at[report_id, "key"])
        if st.button("Review this report", type="primary", key=f"review-{key}"):
            open_review(task, key)
    st.html(
        f'<div class="sufo-report" tabindex="0">{report_html(study, task, report_id)}</div>'
        f'<p class="sufo-legend">{LEGEND}</p>'
    )
