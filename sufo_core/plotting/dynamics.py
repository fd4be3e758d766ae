"""The layer × epoch grid, and one of its cells drawn large."""

import base64
import io
import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from PIL import Image, ImageColor

from sufo_core.corpus.labels import label_indices
from sufo_core.plotting import style

GRID_WIDTH, HALF_GRID_WIDTH, MAX_CELL_WIDTH, CELL_HEIGHT = 1120, 510, 186, 82
NARROW = 75  # A narrower cell has no room for the word "Epoch".
SAVED_WIDTH, LETTER_WIDTH = 1000, 6
DENSITY = 2  # image pixels to a screen pixel
RADIUS, GUTTER, INSET = 4, 4, 14  # in image pixels
BACKDROP = (128, 136, 145, 22)
TRAIL = "#D7263D"


def shown_epochs(last: int) -> list[int]:
    """Every epoch up to 12; of a longer run, the first ten and three later ones."""
    if last <= 12:
        return list(range(last + 1))
    return [*range(11), *(round(epoch) for epoch in np.linspace(10, last, 4)[1:])]


def grid_figure(
    grid: np.ndarray,
    labels: pd.Series,
    names: Sequence[str],
    separation: pd.DataFrame,
    epochs: Sequence[float],
    *,
    ordered: bool = False,
    traced: int | None = None,
    half_width: bool = False,
) -> go.Figure:
    """From coordinates (layers, epochs, reports, 2) and rows (layer, epoch, separation).

    The points are one image, which paints many times faster than subplots. Unseen markers
    at the cells' centres take the clicks, and carry [layer, epoch]. `traced` is the position of
    a report to ring in every cell. Reports whose label is not among `names` are grey.
    """
    columns, layers = shown_epochs(len(epochs) - 1), range(1, len(grid) + 1)
    epochs = [epochs[column] for column in columns]
    width = min(MAX_CELL_WIDTH, (HALF_GRID_WIDTH if half_width else GRID_WIDTH) // len(epochs))
    size = np.array([width, CELL_HEIGHT]) * DENSITY
    pixels = _pixels(grid[:, columns], size)
    indices, colours = (
        label_indices(labels, list(names)),
        style.label_colours(len(names), ordered=ordered),
    )
    scores = separation.set_index(["layer", "epoch"])["separation"].to_dict()
    cells = [(layer, epoch) for layer in layers for epoch in epochs]
    x = np.array([epochs.index(epoch) for _, epoch in cells])
    y = np.array([layer for layer, _ in cells])
    captions = [f"{scores[cell]:z.2f}" if cell in scores else "" for cell in cells]
    targets = go.Scatter(
        x=x,
        y=y,
        mode="markers",
        marker={"size": 20, "color": "rgba(0,0,0,0)"},
        customdata=[list(cell) for cell in cells],
        hovertext=[f"Layer {layer}, epoch {epoch}: click to open" for layer, epoch in cells],
        hoverinfo="text",
        showlegend=False,
    )
    corners = go.Scatter(
        x=x + 0.5 - 5 / width,
        y=y - 0.47,
        mode="text",
        text=captions,
        textposition="bottom left",
        textfont={"size": 11},
        hoverinfo="skip",
        showlegend=False,
    )
    legend = [
        go.Scatter(
            x=[None],
            y=[None],
            mode="markers",
            name=style.plain(name),
            marker=style.marker(i, color=colours[i]),
        )
        for i, name in enumerate(names)
    ]
    if (indices < 0).any():
        grey = {"color": style.PALE_GREY, "size": 8}
        legend.append(
            go.Scatter(x=[None], y=[None], mode="markers", name=style.OTHER_LABELS, marker=grey)
        )
    # Plotly makes no room for this legend, so its rows are counted here.
    widest = max(len(str(trace.name)) for trace in legend) * LETTER_WIDTH + 55
    in_a_row = max(1, ((HALF_GRID_WIDTH if half_width else SAVED_WIDTH) - 60) // widest)
    above = 58 + 20 * math.ceil(len(legend) / in_a_row)
    titles = [f"Epoch {epoch:.3g}" if epoch else "Pretrained" for epoch in epochs]
    if width < NARROW:
        titles = [f"{epoch:.3g}" for epoch in epochs]
    # A deep model's grid is taller than the screen, so the epochs stand below it too.
    foot = {"y": len(grid) + 0.5, "yanchor": "top", "showarrow": False}
    axis = {"showgrid": False, "zeroline": False, "fixedrange": True, "constrain": "domain"}
    image = {
        "source": _paint(pixels, indices, colours, *size),
        **{"xref": "x", "x": -0.5, "sizex": len(epochs), "yref": "y", "y": 0.5, "sizey": len(grid)},
        **{"sizing": "stretch", "layer": "below"},
    }
    return style.new_figure(
        [
            targets,
            corners,
            *legend,
            *([] if traced is None else [_trail(pixels[:, :, traced] / size)]),
        ],
        height=len(grid) * CELL_HEIGHT + above + 30,
        images=[image],
        annotations=[foot | {"x": column, "text": title} for column, title in enumerate(titles)],
        hoverdistance=-1,
        dragmode=False,
        margin={"l": 60, "r": 10, "t": above, "b": 30},
        legend={"orientation": "h", "x": 0, "y": 1, "yref": "container", "yanchor": "top"}
        | {"title": {"text": "Label"}, "itemclick": False, "itemdoubleclick": False},
        xaxis=axis
        | {"side": "top", "range": [-0.5, len(epochs) - 0.5], "constraintoward": "left"}
        | {"tickvals": list(range(len(epochs)))}
        | {"ticktext": titles},
        yaxis=axis
        | {"range": [len(grid) + 0.5, 0.5], "constraintoward": "top"}
        | {"scaleanchor": "x", "scaleratio": CELL_HEIGHT / width}
        | {"tickvals": list(layers), "ticktext": [f"Layer {layer}" for layer in layers]},
    )


def cell_figure(reports: pd.DataFrame, names: Sequence[str], *, ordered: bool = False) -> go.Figure:
    """From rows (report_id, split, label, pc1, pc2) with one cell's coordinates."""
    return style.new_figure(
        style.points_by_label(reports, names, ordered=ordered),
        height=480,
        xaxis={"title": "PC1", "zeroline": False},
        yaxis={"title": "PC2", "zeroline": False},
    )


def _pixels(grid: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Each point's column and row in an image in which every cell's points fill the cell."""
    width, height = size
    layers, epochs = grid.shape[:2]
    low, extent = grid.min(axis=2, keepdims=True), np.ptp(grid, axis=2, keepdims=True)
    unit = np.divide(grid - low, extent, out=np.full_like(grid, 0.5), where=extent > 0)
    columns = INSET + unit[..., 0] * (width - 2 * INSET) + width * np.arange(epochs)[:, None]
    # The top of a cell is kept free for its score.
    rows = height - INSET - unit[..., 1] * (height - 3.5 * INSET)
    rows += height * np.arange(layers)[:, None, None]
    return np.stack([columns, rows], axis=-1)


def _trail(places: np.ndarray) -> go.Scatter:
    """From (layers, epochs, 2), in cells: a ring in each cell, joined along each layer."""
    broken = np.pad(places, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan).reshape(-1, 2)
    return go.Scatter(
        x=broken[:, 0] - 0.5,
        y=broken[:, 1] + 0.5,
        name="traced report",
        mode="lines+markers",
        marker={"symbol": "circle-open", "size": 13, "color": TRAIL, "line": {"width": 2.5}},
        line={"color": style.tint(TRAIL, 0.5), "width": 1},
        hoverinfo="skip",
    )


def _paint(
    places: np.ndarray, labels: np.ndarray, colours: list[str], width: int, height: int
) -> str:
    """A PNG, as a data URI."""
    layers, epochs = places.shape[:2]
    columns, rows = np.moveaxis(places, -1, 0)
    cell = np.pad(np.ones((height - 2 * GUTTER, width - 2 * GUTTER), dtype=np.uint8), GUTTER)
    pixels = np.tile(cell, (layers, epochs))
    centres = rows.astype(int) * pixels.shape[1] + columns.astype(int)
    present, sizes = np.unique(labels, return_counts=True)
    for label in present[np.lexsort((-sizes, present >= 0))].tolist():  # Rare labels go on top.
        down, across = np.nonzero(_stamp(style.symbol(max(label, 0))))
        offsets = (down - RADIUS) * pixels.shape[1] + across - RADIUS
        pixels.put(np.unique(centres[..., labels == label])[:, None] + offsets, label + 3)

    inks = (ImageColor.getrgb(colour + "ff") for colour in (style.PALE_GREY, *colours))
    image = Image.fromarray(pixels)
    image.putpalette([part for ink in [(0, 0, 0, 0), BACKDROP, *inks] for part in ink], "RGBA")
    png = io.BytesIO()
    image.save(png, "PNG", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def _stamp(symbol: str) -> np.ndarray:
    y, x = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]
    shapes: dict[str, np.ndarray] = {
        "circle": x**2 + y**2 < RADIUS**2 - 2,
        "square": np.maximum(abs(x), abs(y)) < RADIUS,
        "diamond": abs(x) + abs(y) <= RADIUS,
        "triangle-up": 2 * abs(x) <= RADIUS + y,
        "cross": np.minimum(abs(x), abs(y)) <= 1,
        "triangle-down": 2 * abs(x) <= RADIUS - y,
        "x": abs(abs(x) - abs(y)) <= 1,
    }
    return shapes[symbol]
