"""Similarity: how well each model and their ensemble give the gold scores."""

from collections.abc import Hashable, Iterator
from itertools import product
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from sufo_core.analyses.base import Analysis, unknown_patients
from sufo_core.analyses.items import Chart, Row, Sheet, model_looks, with_interval
from sufo_core.config.models import ENSEMBLE
from sufo_core.plotting import style
from sufo_core.plotting.panels import panel_figure
from sufo_core.plotting.scores import CATEGORY, cells, scores_figure
from sufo_core.stats.bootstrap import Bootstrap
from sufo_core.stats.correlation import pearson, pearson_estimate, ranks
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study
from sufo_core.study.similarity import Scored, scored_tasks
from sufo_core.study.tables import joined
from sufo_core.tasks import SIMILARITY

SUMMARY_COLUMNS = [
    *("task", "model", "seeds", "test_pairs", "pearson", "pearson_low", "pearson_high"),
    *("spearman", "spearman_low", "spearman_high", "collapsed_seeds"),
]
MAX_POINTS = 2000  # SVG paints slowly.


def similarity(study: Study) -> pd.DataFrame:
    """Pearson and Spearman with the gold score on test pairs, with 95% intervals."""
    parts = (_summary(study.only(task), task, found) for task, found in scored_tasks(study))
    return joined(parts, SUMMARY_COLUMNS)


@per_study
def _summary(_: Study, task: str, found: Scored) -> pd.DataFrame:
    gold, bootstrap = found.pairs["score"].to_numpy(), Bootstrap(found.groups)
    rows = []
    for model, own in found.predictions.items():
        both = ((own, gold), (ranks(own), ranks(gold)))
        estimates = (pearson_estimate(given, true, bootstrap) for given, true in both)
        scores = (number for one in estimates for number in (one.value, *one.interval()))
        rows.append((task, model, *own.shape, *scores, found.collapsed_seeds[model]))
    return pd.DataFrame(rows, columns=SUMMARY_COLUMNS)


def model_correlation(study: Study) -> pd.DataFrame:
    """Pearson between each two models' predictions on the test pairs."""
    rows = []
    for task, found in scored_tasks(study):
        means = {model: own.mean(axis=0) for model, own in found.predictions.items()}
        for one, other in product(means, repeat=2):
            rows.append((task, one, other, float(pearson(means[one], means[other]))))
    return pd.DataFrame(rows, columns=["task", "model", "other", "pearson"])


def pair_predictions(study: Study) -> pd.DataFrame:
    """Each test pair's gold score, and each model's prediction as a mean over seeds."""
    parts = (
        found.pairs.reset_index().assign(task=task, model=model, predicted=own.mean(axis=0))
        for task, found in scored_tasks(study)
        for model, own in found.predictions.items()
    )
    return joined(parts, ["task", "model", "report_id", "score", "predicted"])


@per_study
def scores_chart(study: Study) -> Chart:
    table = similarity(study)
    rows = table.assign(
        row=table["task"], ci_low=table["pearson_low"], ci_high=table["pearson_high"]
    )
    return Chart(
        "Agreement with the gold scores",
        "Further right is better; lines are 95% intervals. The ensemble is the models' mean.",
        scores_figure(rows, model_looks(study, baselines=True), "pearson", "Pearson on test pairs"),
        table,
    )


@per_study
def score_sheet(part: Study) -> Sheet:
    table = similarity(part)
    collapsed = ", ".join(table.loc[table["collapsed_seeds"] > 0, "model"])

    def cell(row: dict[Hashable, Any], measure: str) -> str:
        return with_interval(row[measure], row[f"{measure}_low"], row[f"{measure}_high"], 3)

    return Sheet(
        "Scores",
        "Correlation with the gold score, as a mean over seeds, with its 95% interval."
        + (f" A run of {collapsed} gives every pair one score." if collapsed else ""),
        ["Model", "Test pairs", "Pearson", "Spearman"],
        [
            [row["model"], str(row["test_pairs"]), cell(row, "pearson"), cell(row, "spearman")]
            for row in table.to_dict("records")
        ],
        table,
    )


@per_study
def correlation_chart(part: Study) -> Chart:
    table = model_correlation(part)
    lowest = table["pearson"].min()
    shaded = table.assign(shade=(table["pearson"] - lowest) / ((1 - lowest) or 1))
    return Chart(
        "Model against model",
        "Pearson between two models' predictions: an ensemble gains most from models that differ.",
        panel_figure(
            {"": [cells(shaded, "model", "other", shade="shade", number="pearson", digits=2)]},
            x=CATEGORY,
            y=CATEGORY | {"autorange": "reversed", "showgrid": False},
        ),
        table,
    )


def predicted_pairs(part: Study, model: str) -> pd.DataFrame:
    table = pair_predictions(part)
    return table[table["model"] == model]


def gold_chart(pairs: pd.DataFrame) -> Chart:
    """Of rows (report_id, score, predicted)."""
    return Chart(
        "Predicted against gold",
        "Each point is a test pair: above the line it is over-predicted, below it under-predicted."
        + (" Beside the worst, a sample is drawn." if len(pairs) > MAX_POINTS else ""),
        _gold_figure(pairs),
        pairs,
        redraw=_gold_figure,
    )


def _gold_figure(pairs: pd.DataFrame) -> go.Figure:
    worst_first = pairs.iloc[(-(pairs["predicted"] - pairs["score"]).abs()).argsort()]
    worst, rest = worst_first[: MAX_POINTS // 4], worst_first[MAX_POINTS // 4 :]
    drawn = pd.concat([rest.sample(min(len(rest), MAX_POINTS - len(worst)), random_state=0), worst])
    ends = [pairs["score"].min(), pairs["score"].max()]
    points = {"type": "scatter", "mode": "markers", "x": drawn["score"], "y": drawn["predicted"]}
    ids = drawn["report_id"].tolist()
    return style.new_figure(
        [
            points
            | {"customdata": ids, "hovertext": list(map(style.plain, ids)), "hoverinfo": "text"}
            | {"marker": style.marker(0, opacity=0.55, size=7)}
        ],
        height=440,
        showlegend=False,
        shapes=[
            {"type": "line", "x0": ends[0], "x1": ends[1], "y0": ends[0], "y1": ends[1]}
            | {"line": {"color": style.GREY, "dash": "dot"}}
        ],
        xaxis={"title": "Gold score", "zeroline": False},
        yaxis={"title": "Predicted score", "zeroline": False},
    )


def _charts(part: Study) -> Iterator[Row]:
    for _, found in scored_tasks(part):
        yield score_sheet(part), correlation_chart(part)
        if ENSEMBLE in found.predictions:
            yield gold_chart(predicted_pairs(part, ENSEMBLE))


ANALYSIS = Analysis(
    name="similarity",
    title="Similarity",
    version=2,
    needs_runs=False,
    kinds=[SIMILARITY],
    purpose="See how well the models give the scores.",
    tables=[similarity, model_correlation, pair_predictions],
    part_charts=_charts,
    caveats=unknown_patients,
)
