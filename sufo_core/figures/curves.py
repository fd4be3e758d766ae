"""Figures that compare models: test scores, and RSA against layer."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from sufo_core.figures import style


def scores_figure(summary: pd.DataFrame, models: Sequence[str]) -> go.Figure:
    """From the `summary` table: macro-F1 and its interval for each task and model."""
    tasks = summary["task"].unique().tolist()
    traces = []
    for index, model in enumerate(models):
        rows = summary[summary["model"] == model]
        score, shift = rows["macro_f1"], 0.6 * ((index + 0.5) / len(models) - 0.5)
        traces.append(
            go.Scatter(
                x=score,
                y=rows["task"].map(tasks.index) + shift,
                name=style.plain(model),
                mode="markers",
                marker=style.marker(index, size=10),
                error_x={"array": rows["ci_high"] - score, "arrayminus": score - rows["ci_low"]}
                | {"width": 0},
                hovertemplate="%{x:.3f}",
            )
        )
    return style.new_figure(
        traces,
        height=110 + len(tasks) * (24 + 14 * len(models)),
        xaxis={"title": "Macro-F1 on test reports", "showgrid": True},
        yaxis={"range": [len(tasks) - 0.5, -0.5], "showgrid": False, "zeroline": False}
        | {"tickvals": list(range(len(tasks))), "ticktext": list(map(style.plain, tasks))},
    )


def rsa_figure(rsa: pd.DataFrame, models: Sequence[str], measure: str = "pearson") -> go.Figure:
    """From one task's rows of the `rsa` table: a curve a model, as a mean over its runs."""
    traces = []
    for index, model in enumerate(models):
        curve = rsa[rsa["model"] == model].groupby("layer")[measure].mean()
        traces.append(
            go.Scatter(
                x=curve.index,
                y=curve,
                name=style.plain(model),
                mode="lines+markers",
                marker=style.marker(index),
                line={"color": style.colour(index)},
                hovertemplate="Layer %{x}: %{y:.3f}",
            )
        )
    return style.new_figure(
        traces,
        height=290,
        xaxis={"title": "Layer", "dtick": 1},
        yaxis={"title": "Similarity to pretrained", "range": [min(0, rsa[measure].min()), 1.05]},
    )
