"""Curves with a band over seeds."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from sufo_core.plotting import style
from sufo_core.plotting.panels import Trace

MAX_MARKERS = 30


def band_curves(
    table: pd.DataFrame, x: str, y: str, series: str, looks: Mapping[str, style.Look]
) -> list[Trace]:
    """A curve for each of `looks`, from rows (series, x, y, lowest_seed, highest_seed)."""
    return [
        trace
        for name, look in looks.items()
        for trace in _curve(table[table[series] == name].sort_values(x), x, y, name, look)
    ]


def _curve(rows: pd.DataFrame, x: str, y: str, name: str, look: style.Look) -> Iterator[Trace]:
    if rows.empty:
        return
    along, low, high = (rows[column].to_numpy() for column in (x, "lowest_seed", "highest_seed"))
    line = {"type": "scatter", "name": style.plain(name)}
    if (high > low).any():
        yield line | {
            "x": np.concatenate([along, along[::-1]]),
            "y": np.concatenate([high, low[::-1]]),
            "mode": "none",
            "fill": "toself",
            "fillcolor": style.tint(look["color"], 0.18),
            "hoverinfo": "skip",
            "showlegend": False,
        }
    yield line | {
        "x": along,
        "y": rows[y].to_numpy(),
        "mode": "lines+markers" if len(rows) <= MAX_MARKERS else "lines",
        "marker": look | {"size": 7},
        "line": {"color": look["color"]},
        "hovertemplate": "%{x:.3~g}: %{y:.3f}",
    }
