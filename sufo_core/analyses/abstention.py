"""How accurate a model is on the reports that it is surest of, and whether it knows how sure."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from sufo_core.analyses.base import Analysis
from sufo_core.analyses.items import Chart, Row, model_looks
from sufo_core.plotting import style
from sufo_core.plotting.panels import Trace, panel_figure
from sufo_core.review.held_out import candidates, held_out_answers
from sufo_core.stats import selective
from sufo_core.study.reader import Study
from sufo_core.study.tables import joined
from sufo_core.tasks import CLASSIFICATION

MOST_POINTS = 200
SHARE = {"tickformat": ".0%"}


def coverage(study: Study) -> pd.DataFrame:
    """Each model's held-out accuracy on the reports whose confidence reaches each threshold."""

    def curve(answers: pd.DataFrame, is_right: np.ndarray) -> pd.DataFrame:
        confidence, groups = answers["confidence"].to_numpy(), answers["group"].to_numpy()
        whole = selective.accuracy_by_coverage(confidence, is_right, groups)
        return whole.iloc[np.unique(np.linspace(0, len(whole) - 1, MOST_POINTS).astype(int))]

    return _each_model(study, curve, ["threshold", "coverage", "accuracy", "at_least"])


def confidence_bins(study: Study) -> pd.DataFrame:
    """Each model's held-out accuracy against the confidence that `sufo predict` would give."""
    return _each_model(
        study,
        lambda answers, is_right: selective.calibration(answers["confidence"].to_numpy(), is_right),
        ["confidence", "accuracy", "reports"],
    )


def _each_model(
    study: Study, table_of: Callable[[pd.DataFrame, np.ndarray], pd.DataFrame], columns: list[str]
) -> pd.DataFrame:
    """With the seed that `sufo predict` would use."""
    parts = []
    for task, _ in study.of_kind(CLASSIFICATION).only().parts():
        best = {runs[0].id.model: runs for runs in reversed(candidates(study, task))}
        for model, runs in sorted(best.items()):
            answers = held_out_answers(study, runs)
            if "confidence" not in answers:  # Format 1 did not keep the probabilities.
                continue
            is_right = (answers["predicted"] == answers["label"]).to_numpy()
            parts.append(table_of(answers, is_right).assign(task=task, model=model))
    return joined(parts, ["task", "model", *columns])


def _lines(part: Study, table: pd.DataFrame, x: str, mode: str) -> list[Trace]:
    return [
        {
            "type": "scatter",
            "mode": mode,
            "name": style.plain(name),
            "x": own[x],
            "y": own["accuracy"],
        }
        | {"marker": look, "line": {"color": look["color"]}, "hovertemplate": "%{x:.0%}: %{y:.1%}"}
        for name, look in model_looks(part).items()
        if len(own := table[table["model"] == name])
    ]


def charts(part: Study) -> Iterator[Row]:
    if (curves := coverage(part)).empty:
        return
    bins = confidence_bins(part)
    diagonal: Trace = {
        "type": "scatter",
        "mode": "lines",
        "x": [0, 1],
        "y": [0, 1],
        "hoverinfo": "skip",
    }
    diagonal |= {"line": {"color": style.PALE_GREY, "dash": "dot"}, "showlegend": False}
    accuracy = SHARE | {"title": "Accuracy"}
    yield (
        Chart(
            "Accuracy against coverage",
            "The model answers only its surest held-out reports; further right, it answers more "
            "of them and is right less often.",
            panel_figure(
                {"": _lines(part, curves, "coverage", "lines")},
                x=SHARE | {"title": "Share of the reports answered"},
                y=accuracy,
            ),
            curves,
        ),
        Chart(
            "Confidence against accuracy",
            "Each point is a tenth of the held-out reports. Above the dotted line, the model is "
            "right more often than its confidence says.",
            panel_figure(
                {"": [diagonal, *_lines(part, bins, "confidence", "lines+markers")]},
                x=SHARE | {"title": "Confidence"},
                y=accuracy,
            ),
            bins,
        ),
    )


ANALYSIS = Analysis(
    name="abstention",
    title="Abstention",
    kinds=[CLASSIFICATION],
    tables=[coverage, confidence_bins],
    part_charts=charts,
)
