"""Plotly charts, and what was picked in them."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st


def show(figure: go.Figure, key: str) -> None:
    st.plotly_chart(figure, key=key, config=_config("toImage"))


def pick_cell(figure: go.Figure, key: str) -> tuple[int, int] | None:
    """The layer and epoch that were clicked in the grid."""
    event = st.plotly_chart(
        figure, key=key, on_select="rerun", selection_mode="points", config=_config("toImage")
    )
    for point in event["selection"]["points"]:
        if cell := point.get("customdata"):
            layer, epoch = cell.values() if isinstance(cell, dict) else cell
            return layer, epoch
    return None


def pick_reports(figure: go.Figure, key: str, reports: pd.DataFrame) -> pd.DataFrame:
    """The rows (report_id, pc1, pc2) that were clicked, or that lie in a box, drawn or not."""
    selection = st.plotly_chart(
        figure,
        key=key,
        on_select="rerun",
        selection_mode=["points", "box"],
        config=_config("zoomIn2d", "autoScale2d", "toImage"),
    )["selection"]
    # A point's index counts only within its own trace, so points carry their report's id.
    picked = reports["report_id"].isin([point.get("customdata") for point in selection["points"]])
    for box in selection["box"]:
        inside = pd.Series(True, index=reports.index)
        for axis, column in {"x": "pc1", "y": "pc2"}.items():
            if box[f"{axis}ref"] == axis:  # On a histogram, the other axis is a count.
                inside &= reports[column].between(min(box[axis]), max(box[axis]))
        picked |= inside
    return reports[picked]


def _config(*buttons: str) -> dict[str, Any]:
    # The list is whole, so that plotly's button that uploads a chart never appears.
    return {"modeBarButtons": [list(buttons)], "displaylogo": False, "showSendToCloud": False}
