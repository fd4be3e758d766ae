"""One colour and one marker for each label or model, in every figure."""

from collections.abc import Iterable, Sequence
from html import escape
from textwrap import wrap
from typing import Any

import pandas as pd
import plotly.graph_objects as go

# Okabe and Ito's colour-blind-safe set, with grey for black so that it shows on dark pages.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#B8A900", "#8A8A8A")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "triangle-down", "x")
# Viridis, for labels that have an order.
RISING = ("#440154", "#414487", "#2A788E", "#22A884", "#7AD151", "#E8CF14")
GREY, PALE_GREY, INK = "#808891", "#BCC2C8", "#1D2730"
# Room for the usual axes. A chart that needs more takes it, but is then drawn twice.
MARGIN = {"l": 70, "r": 20, "t": 44, "b": 68}

# More labels than have a colour of their own are compared a few at a time, with the rest in grey.
MOST_LABELS, OTHER_LABELS = 7, "other labels"

LONG_NAME, LEGEND_LINE = 28, 19  # letters; pixels

Look = dict[str, Any]  # a marker's colour and symbol


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def symbol(index: int) -> str:
    return SYMBOLS[index % len(SYMBOLS)]


def marker(index: int, **more: Any) -> dict[str, Any]:
    return {"color": colour(index), "symbol": symbol(index), "size": 8} | more


def label_colours(count: int, *, ordered: bool = False) -> list[str]:
    if ordered:
        return [
            RISING[round(index * (len(RISING) - 1) / max(count - 1, 1))] for index in range(count)
        ]
    return list(map(colour, range(count)))


def looks(names: Iterable[str]) -> dict[str, Look]:
    return {name: marker(index) for index, name in enumerate(names)}


def tint(hex_colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(hex_colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def plain(text: str) -> str:
    """Plotly reads tags in names and hover text; this shows them as typed."""
    return escape(text, quote=False)


def wrapped(text: str, width: int = 24) -> str:
    """As `plain`, with a long name on several lines."""
    return "<br>".join(map(plain, wrap(text, width, break_long_words=False) or [text]))


def new_figure(traces: Sequence[Any], *, height: int, **layout: Any) -> go.Figure:
    """A long name gives each entry of the legend a line, and the figure grows to hold them."""
    names = {trace["name"] for trace in traces if "name" in trace} - {None}
    is_long = max(map(len, names), default=0) > LONG_NAME
    defaults = {
        "height": height + LEGEND_LINE * (len(names) - 1) * is_long,
        "margin": MARGIN,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "showlegend": True,
        "hovermode": "closest",
    }
    return go.Figure(list(traces), defaults | layout)


def report_points(reports: pd.DataFrame, **trace: Any) -> go.Scatter:
    """Rows (report_id, split, label, pc1, pc2) as points that carry their report's id.

    SVG, because hospital desktops often lack WebGL.
    """
    ids = reports["report_id"].tolist()
    return go.Scatter(
        x=reports["pc1"].to_numpy(),
        y=reports["pc2"].to_numpy(),
        mode="markers",
        customdata=ids,
        hovertext=[
            f"{plain(report_id)}<br>label {plain(label)}, {split}"
            for report_id, label, split in zip(ids, reports["label"], reports["split"], strict=True)
        ],
        hoverinfo="text",
        unselected={"marker": {"opacity": 0.35}},
        **trace,
    )


def points_by_label(
    reports: pd.DataFrame,
    names: Sequence[str],
    *,
    size: float = 8,
    showlegend: bool = True,
    ordered: bool = False,
) -> list[go.Scatter]:
    """A trace for each of `names`, above one in grey for any other reports."""
    colours, others = (
        label_colours(len(names), ordered=ordered),
        reports[~reports["label"].isin(names)],
    )
    grey = {"color": PALE_GREY, "opacity": 0.6, "size": size - 2}
    beneath = report_points(
        others,
        name=OTHER_LABELS,
        marker=grey,
        legendgroup="others",
        showlegend=showlegend,
        legendrank=2000,
    )
    return [beneath] * (len(others) > 0) + [
        report_points(
            reports[reports["label"] == name],
            name=plain(name),
            marker=marker(index, color=colours[index], opacity=0.8, size=size),
            legendgroup=str(index),
            showlegend=showlegend,
        )
        for index, name in enumerate(names)
    ]
