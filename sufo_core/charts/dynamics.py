"""One run's layer × epoch grid, its cells and its onsets."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sufo_core.charts import Chart, Sheet
from sufo_core.plotting.dynamics import cell_figure, grid_figure
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Run, Study

ALL_LABELS = ""
PLACE = ["report_id", "split", "label"]


def spelled_out(view: str) -> str:
    return view.replace("+", " and ")


def view_title(run: Run, view: str) -> str:
    return f"{run.id.model}, {spelled_out(view)}"


@per_study
def grid(
    study: Study,
    run: Run,
    view: str,
    *,
    label: str = ALL_LABELS,
    traced: str | None = None,
    half_width: bool = False,
) -> Chart:
    """The cells show the separation of `label`, and ring the report with the id `traced`."""
    reports, points = run.grid(view)
    separation = run.table("separation").query("view == @view")
    ids = reports["report_id"].tolist()

    def every_point() -> pd.DataFrame:
        layers, epochs, rows = np.indices(points.shape[:3]).reshape(3, -1)
        pc1, pc2 = points.reshape(-1, 2).T
        cells = {"layer": layers + 1, "epoch": np.array(run.record.epochs)[epochs]}
        placed = reports[PLACE].iloc[rows].assign(**cells, pc1=pc1, pc2=pc2)
        own = separation[separation["label"] == label].drop(columns=["view", "label"])
        return placed.merge(own, how="left")

    scored = f"label {label} is mixed with the rest" if label else "the labels are mixed"
    return Chart(
        view_title(run, view),
        f"A cell's number is 0 where {scored}, and 1 where apart; epoch 0 is the pretrained model.",
        grid_figure(
            points,
            reports["label"],
            study.label_names(run.id.task),
            separation[separation["label"] == label],
            run.record.epochs,
            ordered=run.is_scored,
            traced=ids.index(traced) if traced in ids else None,
            half_width=half_width,
        ),
        separation,
        every_point,
    )


def cell_reports(run: Run, view: str, layer: int, epoch: float) -> pd.DataFrame:
    reports, points = run.grid(view)
    pc1, pc2 = points[layer - 1, run.record.epochs.index(epoch)].T
    return reports.assign(pc1=pc1, pc2=pc2)


def cell(study: Study, run: Run, reports: pd.DataFrame, layer: int, epoch: float) -> Chart:
    return Chart(
        f"Layer {layer}, epoch {epoch}",
        "Each point is a report, on this cell's top two principal components; reports that lie "
        "close look alike to the model.",
        cell_figure(reports, study.label_names(run.id.task), ordered=run.is_scored),
        reports[[*PLACE, "pc1", "pc2"]],
    )


def onsets(study: Study, grids: Sequence[tuple[Run, str]]) -> Sheet:
    """For runs of one task, each in a view."""
    labels = [ALL_LABELS, *study.label_names(grids[0][0].id.task)]
    rows, parts = [], []
    for run, view in grids:
        own = run.table("onset").query("view == @view")
        found = {
            label: f"layer {layer}, epoch {epoch:g}"
            for label, layer, epoch in own[["label", "layer", "epoch"]].to_numpy()
        }
        rows.append([view_title(run, view), *(found.get(label, "–") for label in labels)])
        parts.append(own.assign(**run.id.columns()))
    return Sheet(
        "Onset",
        "From where and when a label stays apart; labels that part on train but not on held-out "
        "reports mean overfitting.",
        ["", "All labels", *labels[1:]],
        rows,
        pd.concat(parts),
    )
