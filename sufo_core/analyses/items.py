"""Charts and sheets, which the dashboard and the HTML report both show, and their looks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd
import plotly.graph_objects as go

from sufo_core.config.models import COSINE, ENSEMBLE, L1_NGRAMS, MAJORITY, TFIDF
from sufo_core.plotting import style
from sufo_core.study.format import FINE_TUNED, MAIN, PRETRAINED, RANDOM
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Run, Study

BAND = "Bands span the seeds."
ALONG: dict[str, dict[str, object]] = {
    "layer": {"title": "Layer", "tickformat": "d", "dtick": 1, "tickangle": 0},
    "depth": {"title": "Relative depth", "tickformat": ".0%", "range": [0, 1.03]},
}
STAGE_LOOKS: dict[str, style.Look] = {
    RANDOM: {"color": style.GREY, "symbol": "x-thin-open"},
    PRETRAINED: {"color": style.colour(4), "symbol": "circle-open"},
    FINE_TUNED: {"color": style.colour(5), "symbol": "circle"},
}
BASELINE_LOOKS: dict[str, style.Look] = {
    L1_NGRAMS: {"color": "#A08C6E", "symbol": "diamond-open"},
    COSINE: {"color": "#A08C6E", "symbol": "diamond-open"},
    TFIDF: {"color": style.GREY, "symbol": "circle-open"},
    MAJORITY: {"color": style.PALE_GREY, "symbol": "square-open"},
}


@dataclass(frozen=True)
class Chart:
    title: str
    reading: str  # how to read it
    figure: go.Figure
    data: pd.DataFrame
    # Where `data` only sums the chart up: all of it, which is large.
    full_data: Callable[[], pd.DataFrame] | None = None
    # For a figure that names reports: draws it from `data`, so that their ids can be masked.
    redraw: Callable[[pd.DataFrame], go.Figure] | None = None


@dataclass(frozen=True)
class Sheet:
    """A small table, worded for reading."""

    title: str
    reading: str
    header: list[str]
    rows: list[list[str]]
    data: pd.DataFrame


class Paragraph(str):
    """Running text. Any other string among the items is a note."""


Item = Chart | Sheet | str
Row = Item | tuple[Item, ...]  # A page shows the items of a tuple side by side.


def model_looks(study: Study, *, baselines: bool = False) -> dict[str, style.Look]:
    """A model keeps its colour in every chart."""
    others = {ENSEMBLE: style.marker(0, color="#8E5BD9", symbol="star")} | BASELINE_LOOKS
    return style.looks(study.models) | (others if baselines else {})


@per_study
def usual_labels(study: Study, task: str) -> tuple[str, ...]:
    """Those that a chart tells apart unless others are chosen: all, or else the commonest."""
    names = study.label_names(task)
    if len(names) <= style.MOST_LABELS:
        return tuple(names)
    commonest = dict(Counter(study.labels(task).values()).most_common(style.MOST_LABELS - 2))
    return tuple(name for name in names if name in commonest)


def flattened(rows: Iterable[Row]) -> list[Item]:
    return [item for row in rows for item in (row if isinstance(row, tuple) else [row])]


def first_runs(part: Study) -> Iterator[Run]:
    """The first seed and fold of each model, which stand for the rest in the HTML report."""
    runs = part.runs()
    for model in dict.fromkeys(run.id.model for run in runs):
        yield next(run for run in runs if run.id.model == model)


def naming_run(run: Run, chart: Chart | str) -> Item:
    if isinstance(chart, str):
        return chart
    return replace(chart, reading=f"{chart.reading} Seed {run.id.seed}, fold {run.id.fold}.")


def prefixed(title: str, item: Item) -> Item:
    if isinstance(item, str):
        return f"{title}: {item}"
    return replace(item, title=f"{title} · {item.title}")


def formatted(table: pd.DataFrame, *cells: str) -> list[list[str]]:
    """A sheet's rows, from a format for each cell. A missing number is a dash."""
    rows = ([cell.format_map(row) for cell in cells] for row in table.to_dict("records"))
    missing = [cell.format_map(defaultdict(lambda: float("nan"))) for cell in cells]
    return [["–" if a == b else a for a, b in zip(row, missing, strict=True)] for row in rows]


def part_title(task: str, variant: str) -> str:
    return task if variant == MAIN else f"{task} at {variant}"


def with_spread(mean: float, deviation: float) -> str:
    if pd.isna(mean):
        return "–"
    return f"{mean:.3f}" + ("" if pd.isna(deviation) else f" ± {deviation:.3f}")


def with_interval(value: float, low: float, high: float, digits: int = 2) -> str:
    if pd.isna(value):
        return "–"
    interval = "" if pd.isna(low) else f" ({low:.{digits}f} to {high:.{digits}f})"
    return f"{value:.{digits}f}{interval}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
