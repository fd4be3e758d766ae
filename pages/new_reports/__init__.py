"""New reports: label an uploaded table, and follow each batch through its review."""

from functools import partial

import streamlit as st

from pages.export.downloads import Extras
from pages.new_reports.upload import show_upload
from pages.shared import charts, markup
from pages.shared.analysis import show_rows
from pages.shared.choices import choose
from pages.shared.navigation import page
from sufo_core.analyses import batches as analysis
from sufo_core.review.batches import batch_table
from sufo_core.review.export import Contents
from sufo_core.review.formats import FORMATS, Format
from sufo_core.study.batch_view import batch_view
from sufo_core.study.batches import Batch, batches
from sufo_core.study.reader import Study


def render(study: Study) -> None:
    markup.heading("New reports", level=1)
    markup.caption(
        "The study's best model labels them, and accepts only the answers that it is sure enough "
        "of. The rest go to a reviewer, with a few accepted ones as spot checks."
    )
    known = {batch.folder.name: batch for batch in reversed(batches(study.folder).values())}
    show_upload(study, is_first=not known)
    if not known:
        return
    show_rows(analysis.ANALYSIS.charts(study))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        batch = known[
            choose("Batch", "new", list(known), describe=lambda key: known[key].record.name)
        ]
        can_review = bool(batch_view(study, batch).settings.tasks)
        if st.button("Review this batch", type="primary", disabled=not can_review):
            st.switch_page(page("review"), query_params={"batch": batch.folder.name})
        extras = Extras()
        contents = Contents(text=extras.ask("Include report text", "text"))
        for suffix in (".xlsx", ".csv"):
            kind, make = FORMATS[suffix], partial(_file, batch, contents, FORMATS[suffix])
            extras.offer(study, kind.name, f"labels{suffix}", kind.media_type, make)
    task = choose("Task", "task", list(batch.record.models))
    if chart := analysis.plane(study, batch, task):
        charts.show(chart, "batch-plane")


def _file(batch: Batch, contents: Contents, kind: Format, study: Study) -> bytes:
    return kind.write(None, batch_table(study, batch, contents))
