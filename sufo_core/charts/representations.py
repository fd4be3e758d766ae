"""Charts of a similarity task's layers: decoding, and RSA against the gold scores."""

import math

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from sufo_core.charts import BAND, Chart, Sheet
from sufo_core.charts.layers import ALONG, STAGE_LOOKS
from sufo_core.plotting import style
from sufo_core.plotting.curves import band_curves
from sufo_core.plotting.panels import Trace, panel_figure
from sufo_core.plotting.scores import CATEGORY, bars
from sufo_core.stats.pair_rsa import ALL_LAYERS, SURFACE_LAYER
from sufo_core.stats.representations import REPRESENTATIONS
from sufo_core.stats.summaries import over_seeds
from sufo_core.study import similarity as tables
from sufo_core.study.format import FINE_TUNED, PRETRAINED
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Run, Study

CONTROL = "shuffled scores"
CONTROL_LOOK = {CONTROL: {"color": style.GREY, "symbol": "x-thin-open"}}
# The usual colours run out, and their grey is the control's.
COLOURS = (*style.COLOURS[:7], "#7A5230", "#882255", "#6A5ACD")
LOOKS = {name: style.marker(at, color=COLOURS[at]) for at, name in enumerate(REPRESENTATIONS)}
STAGES = (PRETRAINED, FINE_TUNED)
WEIGHTS_SHOWN = 12


@per_study
def decoding(part: Study) -> Chart:
    table = tables.decoding(part)
    return Chart(
        "Decoding at every layer",
        f"How well ridge regression reads the gold score from {table['pairs'].max()} held-out "
        f"pairs; the gap between a model's two panels is what fine-tuning added. {BAND}",
        _by_representation(part, table, "pearson"),
        table,
    )


@per_study
def gold_rsa(part: Study) -> Chart:
    table = tables.gold_rsa(part)
    return Chart(
        "Each representation against the gold scores",
        "The higher a curve, the more that pairs with like scores also lie close in that "
        f"representation. {BAND}",
        _by_representation(part, table, "spearman"),
        table,
    )


def _by_representation(part: Study, table: pd.DataFrame, measure: str) -> go.Figure:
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
def best_decoding(part: Study) -> Sheet:
    table = tables.best_decoding(part)
    return Sheet(
        "The ten best",
        "After fine-tuning. The best of so many tries is optimistic: expect less on new pairs.",
        ["Model", "Representation", "Layer", "Pearson"],
        _rows(table, "{model}", "{representation}", "{layer}", "{pearson:.3f}"),
        table,
    )


@per_study
def least_depth(part: Study) -> Sheet:
    table = tables.least_depth(part)
    return Sheet(
        "The most for the least depth",
        "Each layer that beats all below it: a model can be cut off where it is close to its best.",
        ["Model", "Layer", "Representation", "Pearson", "Behind its best"],
        _rows(
            table, "{model}", "{layer}", "{representation}", "{pearson:.3f}", "{behind_best:.3f}"
        ),
        table,
    )


@per_study
def best_rsa(part: Study) -> Sheet:
    table = tables.best_rsa(part)
    return Sheet(
        "Reweighted RSA",
        "Spearman with the gold dissimilarities; the weighted sum is scored on held-out pairs.",
        ["Model", "Stage", "Best single matrix", "Its Spearman", "Weighted sum", "Shuffled scores"],
        _rows(
            table,
            *("{model}", "{stage}", "{representation}, layer {layer}", "{spearman:.3f}"),
            *("{reweighted:.3f}", "{shuffled:.3f}"),
        ),
        table,
    )


@per_study
def layer_reweighting(part: Study) -> Chart:
    table = tables.reweighted_rsa(part)
    within = table[table["within_layer"] != ALL_LAYERS]
    control = within.assign(stage=CONTROL, spearman=within["shuffled"])
    curves = over_seeds(
        pd.concat([within, control]), ["model", "stage", "within_layer"], "spearman"
    )
    panels = {
        str(model): band_curves(
            own, "within_layer", "spearman", "stage", STAGE_LOOKS | CONTROL_LOOK
        )
        for model, own in curves.groupby("model", sort=False)
    }
    return Chart(
        "Reweighted within each layer",
        f"How well one layer's ten matrices together fit the gold one, on held-out pairs. {BAND}",
        panel_figure(panels, x=ALONG["layer"], y={"title": "Spearman"}),
        table,
    )


def weights(run: Run, stage: str) -> Chart:
    table = _of_stage(run, "rsa_weights", stage).query(f"within_layer == {ALL_LAYERS}")
    top = table[table["weight"] > 0].nlargest(WEIGHTS_SHOWN, "weight")
    names = [
        name if layer == SURFACE_LAYER else f"{name}, layer {layer}"
        for name, layer in zip(top["representation"], top["layer"], strict=True)
    ]
    colours = [LOOKS.get(name, {"color": style.GREY})["color"] for name in top["representation"]]
    bar = {"type": "bar", "orientation": "h", "hovertemplate": "%{x:.3f}<extra></extra>"}
    return Chart(
        "Weights over all layers",
        "The matrices that the weighted sum rests on most; all its weights add up to 1.",
        style.new_figure(
            [bar | {"x": top["weight"], "y": names, "marker": {"color": colours}}],
            height=340,
            showlegend=False,
            xaxis={"title": "Weight"},
            yaxis=CATEGORY | {"autorange": "reversed"},
        ),
        table,
    )


def layer_weights(run: Run, stage: str) -> Chart:
    table = _of_stage(run, "rsa_weights", stage).query(f"within_layer != {ALL_LAYERS}")
    traces = bars(table[table["weight"] > 0], "layer", "weight", "representation", LOOKS)
    order = {"categoryarray": list(map(str, table["layer"].unique()))}
    return Chart(
        "Weights within each layer",
        "Which representations a layer's own weighted sum rests on.",
        panel_figure(
            {"": traces},
            x=CATEGORY | order | {"title": "Layer"},
            y={"title": "Weight"},
            barmode="stack",
            legend_rows=3,
        ),
        table,
    )


def matrices(run: Run, stage: str) -> Chart:
    table = _of_stage(run, "matrices", stage)
    panels, parts = {}, []
    for name, layer, packed in table[["matrix", "layer", "cells"]].to_numpy():
        size = math.isqrt(2 * len(packed)) + 1
        square = np.zeros((size, size), dtype=np.uint8)
        square[upper := np.triu_indices(size, 1)] = np.frombuffer(packed, dtype=np.uint8)
        heat: Trace = {"type": "heatmap", "z": square + square.T, "colorscale": "Cividis"}
        title = f"{name}, {layer}" if layer else name
        panels[title] = [heat | {"showscale": False, "hoverinfo": "skip"}]
        cells = {"row": upper[0], "column": upper[1], "rank": square[upper] / 255}
        parts.append(pd.DataFrame({"matrix": name, "layer": layer} | cells))
    bare = {"showticklabels": False, "showgrid": False, "zeroline": False}
    return Chart(
        "Dissimilarity matrices",
        "Pairs run from low to high gold score, and brighter is further apart; each representation "
        "is shown at its best layer, and is good where it looks like the gold matrix.",
        panel_figure(panels, x=bare, y=bare | {"autorange": "reversed"}, columns=4, row_gap=40),
        table[["matrix", "layer"]],
        lambda: pd.concat(parts),
    )


def _of_stage(run: Run, name: str, stage: str) -> pd.DataFrame:
    table = run.table(name)
    return table[table["stage"] == stage]


def _rows(table: pd.DataFrame, *cells: str) -> list[list[str]]:
    return [[cell.format_map(row) for cell in cells] for row in table.to_dict("records")]
