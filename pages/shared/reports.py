"""The panel that lists picked reports and shows one."""

from collections.abc import Mapping
from functools import partial
from html import escape

import pandas as pd
import streamlit as st

from pages.shared.choices import choose_row, hold
from pages.shared.navigation import open_review, open_trace
from sufo_core.hashing import digest
from sufo_core.plotting.report import Marks, marked_pair, marked_report
from sufo_core.queue.evidence import highlights
from sufo_core.reading.focus import find_hits, shared_words
from sufo_core.study.reader import Run, Study

ROW_HEIGHT = 35


def report_html(
    study: Study, task: str, report_id: str, *, search: str = "", blind: bool = False
) -> str:
    """Words searched for are marked in place of the task's own, where the text has any."""
    report = study.reports.loc[report_id].to_dict()
    text, second = report["text"], report["second"]
    hits = [hit for own in find_hits(text, search.split()) for hit in own]
    if not hits:
        are_shared = study.kind(task).marked_words == "shared"
        hits = shared_words(text, second) if are_shared else study.focus(task).hits(text)
    marks = Marks(hits)
    if not blind:
        marks = Marks(hits, study.passages(task, report_id), highlights(study, task, report_id))
    if second:
        return marked_pair(study.settings.data.text, text, second, marks)
    return marked_report(text, marks)


def legend(study: Study, task: str, report_id: str, *, blind: bool = False) -> str:
    marked = f"<mark>{study.kind(task).marked_words} word</mark>"
    if blind:
        return marked
    marked += ' <span class="read">read by the models</span>'
    if highlights(study, task, report_id):
        marked += ' <span class="telling">best evidence</span>'
    return marked


def report_panel(
    study: Study,
    task: str,
    reports: pd.DataFrame,
    columns: Mapping[str, str] | None = None,
    *,
    run: Run | None = None,
    side_by_side: bool = False,
) -> None:
    """Of rows with a report_id and `columns`: the only one, or a list of them.

    With a `run`, the report can be traced through that run's grid.
    """
    columns = columns or study.kind(task).listed_columns
    reports = reports.round(3)
    listing, reading = st.columns(2, gap="large") if side_by_side else (st.container(),) * 2
    keys, row = study.reports.loc[reports["report_id"], "key"].tolist(), 0
    if len(reports) > 1 or side_by_side:
        titles = {"report_id": "Report", **columns}
        height = ROW_HEIGHT * (1 + min(len(reports), 12 if side_by_side else 5)) + 3
        with listing:
            row = choose_row(reports[list(titles)].rename(columns=titles), keys, height)
    report, key = reports.iloc[row], keys[row]
    report_id = report["report_id"]
    with reading:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.html(f'<b class="sufo-id">{escape(report_id)}</b>')
            if len(keys) > 1:  # The list's rows cannot be chosen by keyboard.
                following = partial(hold, row=keys[(row + 1) % len(keys)])
                st.button("Next", key=f"next-{digest(keys)}", on_click=following)
            if run and st.button("Trace in the grid", key=f"trace-{key}"):
                open_trace(run, report["split"], key)
            if st.button("Review this report", type="primary", key=f"review-{key}"):
                open_review(task, key)
        facts = " · ".join(f"{title}: {report[column]}" for column, title in columns.items())
        st.html(
            f'<p class="sufo-facts">{escape(facts)}</p>'
            f'<div class="sufo-report" tabindex="0">{report_html(study, task, report_id)}</div>'
            f'<p class="sufo-legend">{legend(study, task, report_id)}</p>'
        )
