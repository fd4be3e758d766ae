"""Decoding: which layer and representation of a pair holds its gold score."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from sufo_core.analyses.base import Analysis, Tables
from sufo_core.analyses.items import ALONG, BAND, Chart, Row, Sheet, formatted
from sufo_core.analyses.run_data import RunData
from sufo_core.plotting import style
from sufo_core.plotting.curves import band_curves
from sufo_core.plotting.panels import panel_figure
from sufo_core.stats.decoding import COLUMNS, analysed_rows, decode_layers
from sufo_core.stats.representations import REPRESENTATIONS
from sufo_core.stats.summaries import over_seeds
from sufo_core.study.format import FINE_TUNED, PRETRAINED
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study
from sufo_core.tasks import SIMILARITY

BEST_SHOWN = 10
FEWEST_PAIRS = 10
TOO_FEW = "This task has too few held-out pairs, or no stored features, to analyse its layers."
STAGES = (PRETRAINED, FINE_TUNED)
STAGED = ["stage", "pairs"]
CONTROL = "shuffled scores"
CONTROL_LOOK = {CONTROL: {"color": style.GREY, "symbol": "x-thin-open"}}
# The usual colours run out, and their grey is the control's.
COLOURS = (*style.COLOURS[:7], "#7A5230", "#882255", "#6A5ACD")
LOOKS = {name: style.marker(at, color=COLOURS[at]) for at, name in enumerate(REPRESENTATIONS)}


def compute(run: RunData) -> Tables:
    def decode(pooled: np.ndarray, rows: np.ndarray) -> Tables:
        return {"decoding": decode_layers(pooled, run.reports["score"].to_numpy(float)[rows])}

    return by_stage(ANALYSIS, run, decode)


def by_stage(
    analysis: Analysis, run: RunData, work: Callable[[np.ndarray, np.ndarray], Tables]
) -> Tables:
    """Apply `work` to the pooled tokens and their rows, before and after fine-tuning."""
    rows = analysed_rows(run.splits)
    if len(rows) < FEWEST_PAIRS:
        return {}
    analyse = cache(lambda stage: work(run.pools(stage), rows))

    def table(name: str, stage: str) -> pd.DataFrame:
        found = run.per_stage(stage, analysis.file_name(name), lambda: analyse(stage)[name])
        return found.assign(stage=stage, pairs=len(rows))

    return {name: pd.concat(table(name, stage) for stage in STAGES) for name in analysis.stores}


def decoding(study: Study) -> pd.DataFrame:
    """How well the gold score is read from each layer and representation, and a control."""
    return ANALYSIS.of_runs(study, "decoding")


def best_decoding(study: Study) -> pd.DataFrame:
    """Each task's ten best layers and representations after fine-tuning."""
    best = _mean_decoding(study).sort_values(["task", "pearson"], ascending=[True, False])
    return best.groupby("task").head(BEST_SHOWN).reset_index(drop=True)


def least_depth(study: Study) -> pd.DataFrame:
    """For each model, the layers that decode better than all below them, and how near its best."""
    ordered = _mean_decoding(study).dropna().sort_values("pearson", ascending=False)
    best = ordered.drop_duplicates(["task", "model", "layer"]).sort_values(
        ["task", "model", "layer"]
    )
    by_model = best.groupby(["task", "model"])["pearson"]
    best = best.assign(behind_best=by_model.transform("max") - best["pearson"])
    return best[best["pearson"] >= by_model.cummax()].reset_index(drop=True)


def _mean_decoding(study: Study) -> pd.DataFrame:
    tuned = decoding(study).query(f"stage == '{FINE_TUNED}'")
    return mean_over_runs(tuned, ["task", "model", "representation", "layer", "depth"], ["pearson"])


def mean_over_runs(table: pd.DataFrame, keys: list[str], values: list[str]) -> pd.DataFrame:
    """Over seeds and folds."""
    numbers = table.astype(dict.fromkeys(values, float))
    return numbers.groupby(keys, sort=False)[values].mean().reset_index()


@per_study
def decoding_chart(part: Study) -> Chart:
    table = decoding(part)
    return Chart(
        "Decoding at every layer",
        f"How well ridge regression reads the gold score from {table['pairs'].max()} held-out "
        f"pairs; the gap between a model's two panels is what fine-tuning added. {BAND}",
        representations_figure(part, table, "pearson"),
        table,
    )


def representations_figure(part: Study, table: pd.DataFrame, measure: str) -> go.Figure:
    keys = ["model", "stage", "representation", "depth"]
    control = table.assign(representation=CONTROL, **{measure: table["shuffled"]})
    curves = over_seeds(pd.concat([table, control]), keys, measure)
    models = [model for model in part.models if model in set(curves["model"])]
    panels = {
        f"{model}, {stage}": band_curves(
            curves[(curves["model"] == model) & (curves["stage"] == stage)],
            *("depth", measure, "representation", LOOKS | CONTROL_LOOK),
        )
        for model in models
        for stage in STAGES
    }
    y = {"title": measure.capitalize()}
    return panel_figure(panels, x=ALONG["depth"], y=y, columns=2, legend_rows=2)


@per_study
def best_sheet(part: Study) -> Sheet:
    table = best_decoding(part)
    return Sheet(
        "The ten best",
        "After fine-tuning. The best of so many tries is optimistic: expect less on new pairs.",
        ["Model", "Representation", "Layer", "Pearson"],
        formatted(table, "{model}", "{representation}", "{layer}", "{pearson:.3f}"),
        table,
    )


@per_study
def depth_sheet(part: Study) -> Sheet:
    table = least_depth(part)
    return Sheet(
        "The most for the least depth",
        "Each layer that beats all below it: a model can be cut off where it is close to its best.",
        ["Model", "Layer", "Representation", "Pearson", "Behind its best"],
        formatted(
            table, "{model}", "{layer}", "{representation}", "{pearson:.3f}", "{behind_best:.3f}"
        ),
        table,
    )


def _charts(part: Study) -> list[Row]:
    if decoding(part).empty:
        return [TOO_FEW]
    return [(best_sheet(part), depth_sheet(part)), decoding_chart(part)]


ANALYSIS = Analysis(
    name="decoding",
    title="Decoding",
    kinds=[SIMILARITY],
    purpose="See which layer holds the score.",
    stores={"decoding": STAGED + COLUMNS},
    compute=compute,
    tables=[decoding, best_decoding, least_depth],
    part_charts=_charts,
)
