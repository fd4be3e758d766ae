"""Outliers: the fine-tuned plane with its rectangles, and the reports outside them."""

import streamlit as st

from pages.shared import charts, markup
from pages.shared.choices import choose, choose_run, require_runs
from pages.shared.reports import report_panel
from sufo_core.analysis.rectangles import overlaps
from sufo_core.corpus.splits import SPLITS
from sufo_core.figures.outliers import is_thinned, outlier_figure
from sufo_core.study.reader import Run, Study

DRAG_MODES = {"Click a point": "pan", "Drag a box": "select"}


def render(study: Study) -> None:
    require_runs(study)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run = choose_run(study)
        split = choose("Split", "split", [*SPLITS, "all"], width=140)
        # Streamlit turns clicks off while a chart takes boxes, so it is one or the other.
        mouse = st.segmented_control(
            "Mouse", list(DRAG_MODES), default="Click a point", required=True
        )
    names = study.label_names(run.id.task)
    shown = run.placed if split == "all" else run.placed[run.placed["split"] == split]
    markup.caption(
        "A rectangle holds the usual training reports of its label: an outlier lies in none, and "
        "a misplaced report lies only in another label's."
    )
    _warn(run, names)

    left, right = st.columns([3, 2], gap="medium")
    with left:
        figure = outlier_figure(shown, run.rectangles, names)
        figure.update_layout(dragmode=DRAG_MODES[mouse])
        listed = charts.pick_reports(figure, f"plane-{run.id.key}-{split}-{mouse}", shown)
        first, second = run.record.explained or (0, 0)
        markup.caption(
            f"PC1 holds {first:.0%} of the variance on train, and PC2 {second:.0%}. Validation "
            "and test reports fall outside more often, so compare within one split."
            + (" Inside the rectangles, a sample is drawn." if is_thinned(shown) else "")
        )
    with right:
        if len(listed):
            markup.heading(f"{len(listed)} selected")
        else:
            listed = shown[shown["status"] != "inside"]
            outliers, misplaced = map(listed["status"].tolist().count, ("outlier", "misplaced"))
            markup.heading(f"Of {len(shown)} reports: {outliers} outliers, {misplaced} misplaced")
        if len(listed):
            report_panel(study, run.id.task, listed.sort_values("margin"))


def _warn(run: Run, names: list[str]) -> None:
    if run.record.status == "collapsed":
        markup.notice("This run predicts one label only, so its outliers are not queued.")
    if missing := [name for name in names if all(box.label != name for box in run.rectangles)]:
        markup.notice(
            f"No rectangle for {', '.join(missing)}: the model has not learned the label, so all "
            "its reports count as outliers or misplaced."
        )
    if pairs := overlaps(run.rectangles):
        listed = "; ".join(f"{one} and {other}" for one, other in pairs)
        markup.notice(f"Rectangles overlap ({listed}), so a wrong label there can go unflagged.")
