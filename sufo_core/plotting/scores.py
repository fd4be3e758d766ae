"""Scores as points with intervals, as bars, and as shaded cells."""

from collections.abc import Mapping, Sequence

import pandas as pd
import plotly.graph_objects as go

from sufo_core.plotting import style
from sufo_core.plotting.panels import Trace
from sufo_core.stats.scores import NOISE

CATEGORY = {"type": "category", "automargin": True}
TICK_LETTERS, ROW_LETTERS = 14, 40
SHADES = [[0, "#EEF5FA"], [1, style.colour(4)]]


def scores_figure(
    summary: pd.DataFrame,
    looks: Mapping[str, style.Look],
    score: str = "macro_f1",
    title: str = "Macro-F1 on test reports",
) -> go.Figure:
    """From rows (row, model, score, ci_low, ci_high): the models of one `row` stand together."""
    rows = summary["row"].unique().tolist()
    looks = {model: look for model, look in looks.items() if (summary["model"] == model).any()}
    traces = []
    for index, (model, look) in enumerate(looks.items()):
        own = summary[summary["model"] == model]
        height = own["row"].map(rows.index) + 0.7 * ((index + 0.5) / len(looks) - 0.5)
        traces.append(_intervals(own, score, height, model, look))
    return style.new_figure(
        traces,
        height=110 + len(rows) * (20 + 11 * len(looks)),
        xaxis={"title": title, "showgrid": True},
        yaxis=_named_rows(rows),
    )


def differences_figure(differences: pd.DataFrame) -> go.Figure:
    """From rows (model, other, difference, ci_low, ci_high, outcome)."""
    rows = differences.reset_index(drop=True)
    names = (rows["model"] + " over " + rows["other"]).tolist()
    is_noise = rows["outcome"] == NOISE
    kinds = {
        "clear": (rows[~is_noise], style.marker(0)),
        NOISE: (rows[is_noise], {"color": style.GREY, "symbol": "circle-open"}),
    }
    return style.new_figure(
        [
            _intervals(own, "difference", own.index, name, look)
            for name, (own, look) in kinds.items()
        ],
        height=110 + len(rows) * (24 if max(map(len, names), default=0) <= 42 else 34),
        xaxis={"title": "Difference in macro-F1", "zeroline": True, "zerolinecolor": style.GREY}
        | {"rangemode": "tozero"},
        yaxis=_named_rows(names),
    )


def bars(
    table: pd.DataFrame, x: str, y: str, series: str, looks: Mapping[str, style.Look]
) -> list[Trace]:
    """A bar for each row, with a whisker where the table has the column `y`_sd."""
    traces = []
    for name, look in looks.items():
        own = table[table[series] == name]
        whisker = {"array": own[f"{y}_sd"], "thickness": 1, "width": 2} if f"{y}_sd" in own else {}
        if len(own):
            traces.append(
                {"type": "bar", "name": style.plain(name), "hovertemplate": "%{x}: %{y:.3~f}"}
                | {
                    "x": [style.wrapped(str(value), TICK_LETTERS) for value in own[x]],
                    "y": own[y].to_numpy(),
                }
                | {"marker": {"color": look["color"]}, "error_y": whisker | {"color": style.GREY}}
            )
    return traces


def cells(
    table: pd.DataFrame, down: str, across: str, *, shade: str, number: str, digits: int = 1
) -> Trace:
    """A matrix of the column `number`, shaded by one of shares. Both sides are in one order."""
    order, present = table[across].unique().tolist(), set(table[down].tolist())
    rows = [name for name in order if name in present]
    shades, numbers = (
        table.pivot(index=down, columns=across, values=values).reindex(index=rows, columns=order)
        for values in (shade, number)
    )
    across_names, down_names = list(map(style.plain, order)), list(map(style.plain, rows))
    if sum(map(len, order)) > ROW_LETTERS:  # Long names stand once, and numbers refer to them.
        across_names = [
            str(at) if name in rows else "none" for at, name in enumerate(order, start=1)
        ]
        down_names = [
            style.wrapped(f"{across_names[order.index(name)]}: {name}", 36) for name in rows
        ]
    return {
        "type": "heatmap",
        "x": across_names,
        "y": down_names,
        "z": shades.fillna(0).to_numpy(),
        "text": numbers.fillna(0).map(lambda value: f"{round(value, digits):g}").to_numpy(),
        **{"texttemplate": "%{text}", "hovertemplate": "%{y}, %{x}: %{text}<extra></extra>"},
        **{"zmin": 0, "zmax": 1, "colorscale": SHADES, "showscale": False, "xgap": 2, "ygap": 2},
        "textfont": {"size": 13, "color": style.INK},
    }


def _intervals(
    rows: pd.DataFrame, score: str, heights: pd.Series | pd.Index, name: str, look: style.Look
) -> go.Scatter:
    return go.Scatter(
        x=rows[score],
        y=heights,
        name=style.plain(name),
        mode="markers",
        marker=look | {"size": 9},
        error_x={"array": rows["ci_high"] - rows[score], "arrayminus": rows[score] - rows["ci_low"]}
        | {"width": 0},
        hovertemplate="%{x:.3f}",
    )


def _named_rows(names: Sequence[str]) -> dict[str, object]:
    return {"range": [len(names) - 0.5, -0.5], "showgrid": False, "zeroline": False} | {
        "tickvals": list(range(len(names))),
        "ticktext": [style.wrapped(name, 42) for name in names],
        "automargin": True,
    }
