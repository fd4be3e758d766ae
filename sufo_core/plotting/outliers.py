"""The plane of a fine-tuned model, with its rectangles and each axis's histogram."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from sufo_core.plotting import style
from sufo_core.stats.rectangles import Rectangle

RINGS = {"outlier": ("circle-open", style.GREY), "misplaced": ("square-open", "#D55E00")}
BINS = 60
MAX_ORDINARY_POINTS = 2000  # SVG paints slowly, and more only fill the same rectangles.


def is_thinned(placed: pd.DataFrame) -> bool:
    return bool((placed["status"] == "inside").sum() > MAX_ORDINARY_POINTS)


def outlier_figure(
    placed: pd.DataFrame, rectangles: Sequence[Rectangle], names: Sequence[str]
) -> go.Figure:
    """From rows (report_id, split, label, pc1, pc2, status).

    Reports whose label is not among `names` are grey, and have no ring and no rectangle.
    """
    is_named = placed["label"].isin(names)
    placed = placed.assign(status=placed["status"].where(is_named, "inside"))
    rectangles = [box for box in rectangles if box.label in names]
    rings = [
        style.report_points(
            placed[placed["status"] == status],
            name=status,
            marker={"symbol": symbol, "color": colour, "size": 16, "line": {"width": 1.5}},
        )
        for status, (symbol, colour) in RINGS.items()
    ]
    ordinary = placed[placed["status"] == "inside"]
    if is_thinned(placed):
        share = MAX_ORDINARY_POINTS // placed["label"].nunique()
        ordinary = ordinary.sample(frac=1, random_state=0).groupby("label").head(share)
    flagged = placed[placed["status"] != "inside"]
    # A label with no ordinary report still needs a point, for its place in the legend.
    beneath = pd.concat([ordinary, flagged.drop_duplicates("label")])
    # On top, and a shade smaller: of overlapping points, plotly picks the smallest.
    on_top = style.points_by_label(flagged, names, size=7.9, showlegend=False)
    counts = {"showgrid": False, "showticklabels": False, "fixedrange": True}
    return style.new_figure(
        [*style.points_by_label(beneath, names), *rings, *on_top, *_histograms(placed, names)],
        height=500,
        barmode="stack",
        bargap=0,
        legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        shapes=[shape for box in rectangles for shape in _shapes(box, names.index(box.label))],
        xaxis={"title": "PC1", "domain": [0, 0.86], "zeroline": False},
        yaxis={"title": "PC2", "domain": [0, 0.83], "zeroline": False, "showgrid": False},
        xaxis2=counts | {"domain": [0.88, 1]},
        yaxis2=counts | {"domain": [0.86, 1]},
    )


def _histograms(placed: pd.DataFrame, names: Sequence[str]) -> Iterator[go.Bar]:
    for axis in ("pc1", "pc2"):
        edges = np.histogram_bin_edges(placed[axis], BINS)
        centres = (edges[1:] + edges[:-1]) / 2
        for index, name in enumerate(names):
            counts, _ = np.histogram(placed.loc[placed["label"] == name, axis], edges)
            bars: dict[str, Any] = (
                {"x": centres, "y": counts, "yaxis": "y2"}
                if axis == "pc1"
                else {"x": counts, "y": centres, "xaxis": "x2", "orientation": "h"}
            )
            yield go.Bar(
                **bars,
                marker={"color": style.colour(index), "line": {"width": 0}},
                unselected={"marker": {"opacity": 1}},
                hoverinfo="skip",
                showlegend=False,
            )


def _shapes(box: Rectangle, index: int) -> Iterator[dict[str, Any]]:
    """The rectangle, and its interval behind each histogram."""
    across = {"xref": "x", "x0": box.pc1[0], "x1": box.pc1[1]}
    up = {"yref": "y", "y0": box.pc2[0], "y1": box.pc2[1]}
    look = {"type": "rect", "layer": "below", "fillcolor": style.tint(style.colour(index), 0.12)}
    band = look | {"line": {"width": 0}}
    yield look | across | up | {"line": {"color": style.colour(index), "width": 1.5}}
    yield band | across | {"yref": "y2 domain", "y0": 0, "y1": 1}
    yield band | up | {"xref": "x2 domain", "x0": 0, "x1": 1}
