"""The fine-tuned plane with its rectangles, and the reports outside them."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.shared import charts, markup
from pages.shared.choices import choose, choose_run
from pages.shared.reports import report_panel
from sufo_core.charts import outliers
from sufo_core.corpus.splits import SPLITS
from sufo_core.study.reader import Study

DRAG_MODES = {"Click a point": "pan", "Drag a box": "select"}


def render(study: Study, controls: DeltaGenerator) -> None:
    with controls:
        run = choose_run(study)
        split = choose("Split", "split", [*SPLITS, "all"], width=115)
    shown = run.placed if split == "all" else run.placed[run.placed["split"] == split]
    for caution in outliers.cautions(study, run):
        markup.notice(caution)

    left, right = st.columns([3, 2], gap="medium")
    with left:
        plane = st.container()
        with st.container(horizontal=True, vertical_alignment="center"):
            # Streamlit turns clicks off while a chart takes boxes, so it is one or the other.
            mouse = st.segmented_control(
                "Mouse",
                list(DRAG_MODES),
                default="Click a point",
                required=True,
                label_visibility="collapsed",
            )
            markup.caption("Held-out reports fall outside more often, so compare within one split.")
        with plane:
            chart = outliers.plane(study, run, shown)
            chart.figure.update_layout(dragmode=DRAG_MODES[mouse])
            listed = charts.pick_reports(chart, f"plane-{run.id.key}-{split}-{mouse}", shown)
    with right:
        if len(listed):
            markup.heading(f"{len(listed)} selected")
        else:
            listed = shown[shown["status"] != "inside"]
            outside, misplaced = map(listed["status"].tolist().count, ("outlier", "misplaced"))
            markup.heading(f"Of {len(shown)} reports: {outside} outliers, {misplaced} misplaced")
        if len(listed):
            report_panel(study, run.id.task, listed.sort_values("margin"), run=run)
