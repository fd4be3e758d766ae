"""Plotly charts, and what was picked in them."""

from typing import Any, Literal

import plotly.graph_objects as go
import streamlit as st

Gesture = Literal["points", "box"]


def show(figure: go.Figure, key: str) -> None:
    st.plotly_chart(figure, key=key, config=_config("toImage"))


def pick(figure: go.Figure, key: str, *gestures: Gesture, zoom: bool = True) -> list[Any]:
    """The `customdata` of the picked points. Their indices would count within one trace."""
    tools = ("zoomIn2d", "autoScale2d") if zoom else ()
    event = st.plotly_chart(
        figure,
        key=key,
        on_select="rerun",
        selection_mode=gestures,
        config=_config(*tools, "toImage"),
    )
    return [point["customdata"] for point in event["selection"]["points"] if "customdata" in point]


def _config(*buttons: str) -> dict[str, Any]:
    # The list is whole, so that plotly's button that uploads a chart never appears.
    return {"modeBarButtons": [list(buttons)], "displaylogo": False, "showSendToCloud": False}
