"""The test reports on which two chosen models differ."""

import streamlit as st

from pages.shared import markup
from pages.shared.choices import choose
from pages.shared.reports import report_panel
from sufo_core.analyses.models import disagreement
from sufo_core.study.pooled import contests
from sufo_core.study.reader import Study


def show_disagreements(part: Study) -> None:
    tested = {one.model: one for one in contests(part)[0]}
    if len(tested) < 2:
        return
    markup.heading("Disagreements")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        one = choose("One model", "model", list(tested), width=190)
        other = choose("Another", "other", [name for name in tested if name != one], width=190)
        reports = disagreement(tested[one], tested[other])
        right = [
            (reports[side] == reports["label"]).sum() for side in ("predicted", "other_predicted")
        ]
        markup.caption(
            f"They differ on {len(reports)} of {len(tested[one].truth)} test reports, going by "
            f"most of their seeds: {one} is right on {right[0]}, and {other} on {right[1]}."
        )
    if len(reports):
        columns = {"label": "Label", "predicted": f"{one} says", "other_predicted": f"{other} says"}
        report_panel(part, tested[one].task, reports, columns, side_by_side=True)
