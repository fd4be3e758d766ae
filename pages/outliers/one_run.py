"""The fine-tuned plane with its rectangles, and the reports outside them."""

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.shared import charts, markup
from pages.shared.choices import choose, choose_labels, choose_run, hold, switch
from pages.shared.reports import report_panel
from sufo_core.analyses import outliers
from sufo_core.analyses.items import Chart
from sufo_core.corpus.splits import SPLITS
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Run, Study

DRAG_MODES = {"Click a point": "pan", "Drag a box": "select"}


def render(study: Study, controls: DeltaGenerator) -> None:
    with controls:
        run = choose_run(study)
        split = choose("Split", "split", [*SPLITS, "all"], width=115)
    names = choose_labels(study, run.id.task)
    shown = _shown(run, split)
    for caution in outliers.cautions(study, run):
        markup.notice(caution)

    left, right = st.columns([3, 2], gap="medium")
    with left:
        plane = st.container()
        with st.container(horizontal=True, vertical_alignment="center"):
            # Streamlit turns clicks off while a chart takes boxes, so it is one or the other.
            mouse = switch("Mouse", "mouse", list(DRAG_MODES), show_title=False)
            markup.caption("Held-out reports fall outside more often, so compare within one split.")
        with plane:
            chart = _plane(study, run, split, mouse, names)
            listed = charts.pick_reports(study, chart, f"plane-{run.id.key}-{split}-{mouse}", shown)
    with right:
        if len(listed):
            with st.container(horizontal=True, vertical_alignment="center"):
                markup.heading(f"{len(listed)} selected")
                st.button("Clear", on_click=lambda: hold(pick=None, box=None, row=None))
        else:
            shown = shown[shown["label"].isin(names)]
            listed = shown[shown["status"] != "inside"]
            outside, misplaced = map(listed["status"].tolist().count, ("outlier", "misplaced"))
            markup.heading(f"Of {len(shown)} reports: {outside} outliers, {misplaced} misplaced")
        if len(listed):
            report_panel(study, run.id.task, listed.sort_values("margin"), run=run)


def _shown(run: Run, split: str) -> pd.DataFrame:
    return run.placed if split == "all" else run.in_view(split)


@per_study
def _plane(study: Study, run: Run, split: str, mouse: str, names: tuple[str, ...]) -> Chart:
    chart = outliers.plane_chart(study, run, _shown(run, split), names)
    chart.figure.update_layout(dragmode=DRAG_MODES[mouse])
    return chart
