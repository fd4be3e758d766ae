"""Small plots side by side, with one legend."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import plotly.graph_objects as go

from sufo_core.plotting import style

Trace = dict[str, Any]

COLUMN_GAP, LEGEND_ROW = 0.06, 22
TITLE_LETTERS, TITLE_LINE = 96, 16  # letters across a whole figure; pixels


def panel_figure(
    panels: Mapping[str, Sequence[Trace]],
    *,
    x: Mapping[str, Any],
    y: Mapping[str, Any],
    columns: int = 3,
    same_y: bool = True,
    row_height: int = 210,
    row_gap: int = 85,
    legend_rows: int = 1,
    **layout: Any,
) -> go.Figure:
    """`panels` holds the traces under each title. Traces of one name share a legend entry."""
    columns = max(1, min(columns, len(panels)))
    rows = max(1, math.ceil(len(panels) / columns))
    lines = max(
        (style.wrapped(title, TITLE_LETTERS // columns).count("<br>") for title in panels),
        default=0,
    )
    row_gap += TITLE_LINE * lines
    height = rows * (row_height + row_gap) - row_gap
    width = (1 + COLUMN_GAP) / columns
    is_named = y.get("type") == "category"  # Names would reach into the panel to their left.
    traces, titles, named = [], [], set()
    for index, (title, own) in enumerate(panels.items()):
        row, column = divmod(index, columns)
        number = str(index + 1) if index else ""
        left, top = column * width, 1 - row * (row_height + row_gap) / height
        across = [left, min(1, left + width - COLUMN_GAP)]
        layout[f"xaxis{number}"] = {**x, "domain": across, "anchor": f"y{number}"}
        layout[f"yaxis{number}"] = (
            {**y, "domain": [max(0, top - row_height / height), top], "anchor": f"x{number}"}
            | (
                {"title": None} | ({"showticklabels": False} if is_named and same_y else {})
                if column
                else {}
            )
            | ({"matches": "y"} if same_y and index else {})
        )
        titles.append(
            {
                "text": f"<b>{style.wrapped(title, TITLE_LETTERS // columns)}</b>" if title else "",
                "showarrow": False,
                "align": "left",
            }
            | {"xref": "paper", "x": left, "xanchor": "left"}
            | {"yref": "paper", "y": top, "yanchor": "bottom"}
        )
        for trace in own:
            name = trace.get("name")
            is_new = trace.get("showlegend", True) and name is not None and name not in named
            named |= {name} if is_new else set()
            place = {"xaxis": f"x{number}", "yaxis": f"y{number}"}
            traces.append(trace | place | {"showlegend": is_new, "legendgroup": name})
    room = (
        26 + TITLE_LINE * lines if any(panels) else 4
    )  # between the legend and the plots, for the titles
    legend = {"orientation": "h", "x": 0, "y": 1 + room / height, "yanchor": "bottom"}
    above = 22 + LEGEND_ROW * legend_rows if named else 0
    return style.new_figure(
        traces,
        height=height + room + above + style.MARGIN["b"],
        annotations=titles,
        legend=legend | {"traceorder": "normal"},
        margin=style.MARGIN | {"t": room + above},
        **layout,
    )
