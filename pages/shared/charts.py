"""Charts and sheets with their downloads, and what was picked in a chart."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.resources import files
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pages.shared import access, markup
from pages.shared.choices import hold
from sufo_core.analyses.items import Chart, Sheet
from sufo_core.spreadsheet import csv_bytes
from sufo_core.study.reader import Study

PLANE = {"x": "pc1", "y": "pc2"}
# svg.js answers these buttons.
SAVE_BUTTONS = (
    '<button class="sufo-svg" data-save="svg" title="Save as a drawing">SVG</button>'
    '<button class="sufo-svg" data-save="png" title="Save as an image at 300 dpi">PNG</button>'
)
SAVE_FIGURE = files("sufo_core").joinpath("html_report/save_figure.js").read_text("utf-8")
UNBOUNDED = (-float("inf"), float("inf"))
MARK = "#D7263D"


def load_scripts() -> None:
    """Once on each page that has charts."""
    markup.script(f"{SAVE_FIGURE}; window.sufoSaveFigure = saveFigure;")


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
    study: Study, chart: Chart, key: str, reports: pd.DataFrame, axes: Mapping[str, str] = PLANE
) -> pd.DataFrame:
    """The rows (report_id, and `axes`) that were clicked, or that lie in a box, drawn or not.

    The address holds the choice: a report's key as `pick`, or a box's edges as `box`.
    """

    def on_screen() -> dict[str, str | None]:
        selection = st.session_state.get(key, {}).get("selection", {})
        for box in selection.get("box", []):
            # On a histogram, the other axis is a count, and sets no bound.
            sides = (sorted(box[axis]) if box[f"{axis}ref"] == axis else UNBOUNDED for axis in axes)
            return {"pick": None, "box": "_".join(f"{end:.7g}" for side in sides for end in side)}
        # A point's index counts only within its own trace, so points carry their report's id.
        ids = (point.get("customdata") for point in selection.get("points", []))
        keys = (str(study.reports.at[one, "key"]) for one in ids if one in study.text_hashes)
        return {"pick": next(keys, None), "box": None}

    held = {name: st.query_params.get(name) for name in ("pick", "box")}
    is_picked = reports["report_id"] == study.report_ids.get(held["pick"] or "")
    with suppress(ValueError):  # Anything may be typed into an address.
        left, right, bottom, top = map(float, (held["box"] or "").split("_"))
        is_picked = reports[axes["x"]].between(left, right) & reports[axes["y"]].between(
            bottom, top
        )
    picked = reports[is_picked]
    if len(picked) and held != on_screen():  # It came with the address, so plotly shows nothing.
        chart = replace(chart, figure=_ringed(chart.figure, picked[list(axes.values())]))
    _plot(
        chart,
        key,
        ("zoomIn2d", "autoScale2d"),
        on_select=lambda: hold(**on_screen(), row=None),
        selection_mode=["points", "box"],
    )
    return picked


def _ringed(figure: go.Figure, points: pd.DataFrame) -> go.Figure:
    x, y = points.to_numpy().T
    ring = {
        "symbol": "circle-open",
        "size": 22 if len(x) == 1 else 11,
        "color": MARK,
        "line_width": 2,
    }
    rings = go.Scatter(x=x, y=y, mode="markers", marker=ring, name="selected", hoverinfo="skip")
    return go.Figure(figure).add_trace(rings)


def _plot(chart: Chart, key: str, buttons: Sequence[str], **selection: Any) -> Any:
    config = {
        # The list is whole, so that plotly's button that uploads a chart never appears.
        "modeBarButtons": [[*(buttons or ["resetScale2d"])]],
        "displaylogo": False,
        "showSendToCloud": False,
    }
    with _frame(chart, key, chart.full_data or (lambda: chart.data)):
        return st.plotly_chart(chart.figure, key=key, config=config, **selection)


@contextmanager
def _frame(item: Chart | Sheet, key: str, data: Callable[[], pd.DataFrame]) -> Iterator[None]:
    with st.container(gap=None, key=f"chart-{key}"):
        with st.container(horizontal=True, vertical_alignment="center"):
            markup.heading(item.title)
            if isinstance(item, Chart):
                st.html(SAVE_BUTTONS, width="content")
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
