"""A study in, charts out: what the dashboard and the HTML report both show."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
import plotly.graph_objects as go

from sufo_core.config.models import MAJORITY, TFIDF
from sufo_core.plotting import style
from sufo_core.study.format import MAIN
from sufo_core.study.reader import Study

BAND = "Bands span the seeds."


@dataclass(frozen=True)
class Chart:
    title: str
    reading: str  # how to read it
    figure: go.Figure
    data: pd.DataFrame
    # Where `data` only sums the chart up: all of it, which is large.
    full_data: Callable[[], pd.DataFrame] | None = None


@dataclass(frozen=True)
class Sheet:
    """A small table, worded for reading."""

    title: str
    reading: str
    header: list[str]
    rows: list[list[str]]
    data: pd.DataFrame


def model_looks(study: Study, *, baselines: bool = False) -> dict[str, style.Look]:
    """A model keeps its colour in every chart."""
    greys: dict[str, style.Look] = {
        TFIDF: {"color": style.GREY, "symbol": "circle-open"},
        MAJORITY: {"color": style.PALE_GREY, "symbol": "square-open"},
    }
    return style.looks(study.models) | (greys if baselines else {})


def part_title(task: str, variant: str) -> str:
    return task if variant == MAIN else f"{task} at {variant}"


def with_spread(mean: float, deviation: float) -> str:
    if pd.isna(mean):
        return "–"
    return f"{mean:.3f}" + ("" if pd.isna(deviation) else f" ± {deviation:.3f}")
