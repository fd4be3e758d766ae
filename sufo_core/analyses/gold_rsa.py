"""Gold RSA: whether pairs with like scores lie close, in each representation and in their sum."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from sufo_core.analyses.base import Analysis, Tables
from sufo_core.analyses.decoding import (
    CONTROL,
    CONTROL_LOOK,
    LOOKS,
    STAGED,
    TOO_FEW,
    by_stage,
    mean_over_runs,
    representations_figure,
)
from sufo_core.analyses.items import (
    ALONG,
    BAND,
    STAGE_LOOKS,
    Chart,
    Row,
    Sheet,
    first_runs,
    formatted,
    naming_run,
    prefixed,
)
from sufo_core.analyses.run_data import RETRAIN, RunData
from sufo_core.plotting import style
from sufo_core.plotting.curves import band_curves
from sufo_core.plotting.panels import Trace, panel_figure
from sufo_core.plotting.scores import CATEGORY, bars
from sufo_core.stats.decoding import analysed_rows, assign_folds
from sufo_core.stats.pair_rsa import ALL_LAYERS, COLUMNS, FITTED, SURFACE_LAYER, pair_rsa
from sufo_core.stats.summaries import over_seeds
from sufo_core.stats.surface import surface_features
from sufo_core.study.format import (
    FINE_TUNED,
)
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Run, Study
from sufo_core.tasks import SIMILARITY

WEIGHTS_SHOWN = 12


def compute(run: RunData) -> Tables:
    def analyse(pooled: np.ndarray, rows: np.ndarray) -> Tables:
        return pair_rsa(pooled, run.reports["score"].to_numpy(float)[rows], _surface(run))

    return by_stage(ANALYSIS, run, analyse)


def _surface(run: RunData) -> pd.DataFrame:
    return surface_features(run.texts(), run.splits == "train").iloc[analysed_rows(run.splits)]


def salvage(study: Study, run: Run) -> tuple[Tables, str] | None:
    """Version 1 let an empty matrix spoil a weighted sum. Its other results are right."""
    if not all(map(run.has, COLUMNS)) or run.table("pair_rsa").empty:
        return None
    found = {name: run.table(name) for name in COLUMNS}
    spoilt = set(found["pair_rsa"].query("spearman.isna()")["layer"])
    surface = _surface(RunData.stored(study, run))
    folds = assign_folds(len(surface))
    if not spoilt and all((surface[folds != fold].nunique() > 1).all() for fold in set(folds)):
        return found, ""
    for name in ("reweighted_rsa", "rsa_weights"):
        found[name] = found[name][~found[name]["within_layer"].isin([ALL_LAYERS, *spoilt])]
    found["matrices"] = found["matrices"][found["matrices"]["matrix"] != FITTED]
    return found, (
        "an earlier SUFO gave weight to a feature that does not vary, and did not store what is "
        f"needed to fit again. The weighted sums that it spoiled are left out. {RETRAIN}"
    )


def gold_rsa(study: Study) -> pd.DataFrame:
    """Spearman between the gold dissimilarities and each layer's and representation's."""
    return ANALYSIS.of_runs(study, "pair_rsa")


def reweighted_rsa(study: Study) -> pd.DataFrame:
    """The cross-validated Spearman of the best weighted sum: within a layer, or 0 for all."""
    return ANALYSIS.of_runs(study, "reweighted_rsa")


def rsa_weights(study: Study) -> pd.DataFrame:
    """The weights of those sums. Surface features stand under layer 0."""
    return ANALYSIS.of_runs(study, "rsa_weights")


def best_rsa(study: Study) -> pd.DataFrame:
    """For each model and stage: the best single matrix, the reweighted sum, and its control."""
    keys = ["task", "model", "stage"]
    single = mean_over_runs(gold_rsa(study), [*keys, "layer", "representation"], ["spearman"])
    best = single.sort_values("spearman", ascending=False).drop_duplicates(keys).sort_index()
    whole = reweighted_rsa(study).query(f"within_layer == {ALL_LAYERS}")
    summed = mean_over_runs(whole, keys, ["spearman", "shuffled"])
    return best.merge(summed.rename(columns={"spearman": "reweighted"}), how="left", on=keys)


@per_study
def gold_chart(part: Study) -> Chart:
    table = gold_rsa(part)
    return Chart(
        "Each representation against the gold scores",
        "The higher a curve, the more that pairs with like scores also lie close in that "
        f"representation. {BAND}",
        representations_figure(part, table, "spearman"),
        table,
    )


@per_study
def best_sheet(part: Study) -> Sheet:
    table = best_rsa(part)
    return Sheet(
        "Reweighted RSA",
        "Spearman with the gold dissimilarities; the weighted sum is scored on held-out pairs.",
        ["Model", "Stage", "Best single matrix", "Its Spearman", "Weighted sum", "Shuffled scores"],
        formatted(
            table,
            *("{model}", "{stage}", "{representation}, layer {layer}", "{spearman:.3f}"),
            *("{reweighted:.3f}", "{shuffled:.3f}"),
        ),
        table,
    )


@per_study
def layers_chart(part: Study) -> Chart:
    table = reweighted_rsa(part)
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


def weights_chart(study: Study, run: Run, stage: str) -> Chart | str:
    table = _of_stage(study, run, "rsa_weights", stage).query(f"within_layer == {ALL_LAYERS}")
    if table.empty:
        return "This run has no weighted sum over all layers."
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


def layer_weights_chart(study: Study, run: Run, stage: str) -> Chart:
    table = _of_stage(study, run, "rsa_weights", stage).query(f"within_layer != {ALL_LAYERS}")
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


def matrices_chart(study: Study, run: Run, stage: str) -> Chart:
    table = _of_stage(study, run, "matrices", stage)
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


def analysed_runs(part: Study) -> list[Run]:
    return [run for run in part.runs() if len(ANALYSIS.of_run(part, run, "matrices"))]


def _of_stage(study: Study, run: Run, name: str, stage: str) -> pd.DataFrame:
    table = ANALYSIS.of_run(study, run, name)
    return table[table["stage"] == stage]


def _charts(part: Study) -> Iterator[Row]:
    if not (analysed := analysed_runs(part)):
        yield TOO_FEW
        return
    yield from (gold_chart(part), best_sheet(part), layers_chart(part))
    for run in (run for run in first_runs(part) if run in analysed):
        for make in (weights_chart, layer_weights_chart, matrices_chart):
            yield prefixed(run.id.model, naming_run(run, make(part, run, FINE_TUNED)))


ANALYSIS = Analysis(
    name="gold_rsa",
    title="Gold RSA",
    version=2,
    kinds=[SIMILARITY],
    purpose="See whether pairs with like scores lie close.",
    stores={
        name: [*(STAGED if "spearman" in columns else ["stage"]), *columns]
        for name, columns in COLUMNS.items()
    },
    compute=compute,
    salvage=salvage,
    tables=[gold_rsa, reweighted_rsa, rsa_weights, best_rsa],
    part_charts=_charts,
)
