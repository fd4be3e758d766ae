"""Charts and sheets with their downloads, and what was picked in a chart."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
import streamlit as st

from pages.shared import access, markup
from sufo_core.analyses.items import Chart, Sheet
from sufo_core.spreadsheet import csv_bytes

PLANE = {"x": "pc1", "y": "pc2"}
# svg.js answers this button.
SVG_BUTTON = '<button class="sufo-svg" title="Download the chart">SVG</button>'


def show(chart: Chart, key: str) -> None:
    _plot(chart, key, ())


def show_sheet(sheet: Sheet, key: str) -> None:
    with _frame(sheet, key, lambda: sheet.data):
        markup.table(sheet.header, sheet.rows)


def pick_cell(chart: Chart, key: str) -> tuple[int, float] | None:
    """The layer and epoch that were clicked in the grid."""
    event = _plot(chart, key, (), on_select="rerun", selection_mode="points")
    for point in event["selection"]["points"]:
        if cell := point.get("customdata"):
            layer, epoch = cell.values() if isinstance(cell, dict) else cell
            return layer, epoch
    return None


def pick_reports(
    chart: Chart, key: str, reports: pd.DataFrame, axes: Mapping[str, str] = PLANE
) -> pd.DataFrame:
    """The rows (report_id, and `axes`) that were clicked, or that lie in a box, drawn or not."""
    buttons = ("zoomIn2d", "autoScale2d")
    event = _plot(chart, key, buttons, on_select="rerun", selection_mode=["points", "box"])
    selection = event["selection"]
    # A point's index counts only within its own trace, so points carry their report's id.
    picked = reports["report_id"].isin([point.get("customdata") for point in selection["points"]])
    for box in selection["box"]:
        inside = pd.Series(True, index=reports.index)
        for axis, column in axes.items():
            if box[f"{axis}ref"] == axis:  # On a histogram, the other axis is a count.
                inside &= reports[column].between(min(box[axis]), max(box[axis]))
        picked |= inside
    return reports[picked]


def _plot(chart: Chart, key: str, buttons: Sequence[str], **selection: Any) -> Any:
    config = {
        # The list is whole, so that plotly's button that uploads a chart never appears.
        "modeBarButtons": [[*buttons, "toImage"]],
        "displaylogo": False,
        "showSendToCloud": False,
        "toImageButtonOptions": {"format": "svg", "filename": _file_name(chart.title)},
    }
    with _frame(chart, key, chart.full_data or (lambda: chart.data)):
        return st.plotly_chart(chart.figure, key=key, config=config, **selection)


@contextmanager
def _frame(item: Chart | Sheet, key: str, data: Callable[[], pd.DataFrame]) -> Iterator[None]:
    with st.container(gap=None, key=f"chart-{key}"):
        with st.container(horizontal=True, vertical_alignment="center"):
            markup.heading(item.title)
            if isinstance(item, Chart):
                st.html(SVG_BUTTON, width="content")
            if access.is_lead():
                st.download_button(
                    "CSV",
                    lambda: csv_bytes(data()),
                    file_name=f"{_file_name(item.title)}.csv",
                    mime="text/csv",
                    key=f"csv-{key}",
                    type="tertiary",
                    on_click="ignore",
                )
        markup.caption(item.reading)
        yield


def _file_name(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower()).strip("-")
