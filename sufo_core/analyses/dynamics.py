"""Feature dynamics: a run's layer × epoch grid, and where and when its labels come apart."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from sufo_core.analyses.base import Analysis, Tables
from sufo_core.analyses.items import Chart, Row, Sheet, first_runs, naming_run, usual_labels
from sufo_core.analyses.run_data import RunData
from sufo_core.errors import SufoError
from sufo_core.plotting.dynamics import cell_figure, grid_figure
from sufo_core.stats.dynamics import separation_and_onset
from sufo_core.study.format import HELD_OUT, VIEWS, view_of
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Run, Study
from sufo_core.study.tables import joined, stack_rows

ALL_LABELS = ""
PLACE = ["report_id", "split", "label"]


def compute(run: RunData) -> Tables:
    scores, starts, copies = [], [], run.copies()
    for view, splits in VIEWS.items():
        shown = np.isin(run.splits, splits)
        cells, onsets = separation_and_onset(
            run.grid(view), run.labels[shown], run.label_names, run.epochs, copies[shown]
        )
        scores.append(cells.assign(view=view))
        starts.append(onsets.assign(view=view))
    found = {"separation": scores, "onset": starts}
    return {name: joined(found[name], columns) for name, columns in ANALYSIS.stores.items()}


def separation(study: Study) -> pd.DataFrame:
    """How far the labels have come apart in each cell of the grid."""
    return ANALYSIS.of_runs(study, "separation")


def onset(study: Study) -> pd.DataFrame:
    """The layer and epoch from which the labels stay apart."""
    return ANALYSIS.of_runs(study, "onset")


def trace(study: Study, report: str | None = None) -> pd.DataFrame:
    """One report's place in every cell of the grid: by default, each run's hardest report."""
    if report is not None and report not in study.text_hashes:
        raise SufoError("No report of this study has that id.")

    def rows(run: Run) -> list[tuple[object, ...]]:
        by_id = run.predictions.set_index("report_id")
        chosen = by_id["margin"].idxmin() if report is None else report
        if chosen not in by_id.index:
            return []
        view = view_of(str(by_id.at[chosen, "split"]))
        reports, grid = run.grid(view)
        points = grid[:, :, reports["report_id"].tolist().index(chosen)]
        return [
            (chosen, view, layer, epoch, *point)
            for layer, row in enumerate(points, start=1)
            for epoch, point in zip(run.record.epochs, row, strict=True)
        ]

    return stack_rows(study.runs(), ["report_id", "view", "layer", "epoch", "pc1", "pc2"], rows)


def spelled_out(view: str) -> str:
    return view.replace("+", " and ")


def view_title(run: Run, view: str) -> str:
    return f"{run.id.model}, {spelled_out(view)}"


@per_study
def grid_chart(
    study: Study,
    run: Run,
    view: str,
    names: tuple[str, ...] = (),
    *,
    label: str = ALL_LABELS,
    traced: str | None = None,
    half_width: bool = False,
) -> Chart:
    """The cells show the separation of `label`, and ring the report with the id `traced`."""
    reports, points = run.grid(view)
    scores = ANALYSIS.of_run(study, run, "separation").query("view == @view")
    ids = reports["report_id"].tolist()

    def every_point() -> pd.DataFrame:
        layers, epochs, rows = np.indices(points.shape[:3]).reshape(3, -1)
        pc1, pc2 = points.reshape(-1, 2).T
        cells = {"layer": layers + 1, "epoch": np.array(run.record.epochs)[epochs]}
        placed = reports[PLACE].iloc[rows].assign(**cells, pc1=pc1, pc2=pc2)
        own = scores[scores["label"] == label].drop(columns=["view", "label"])
        return placed.merge(own, how="left")

    scored = f"label {label} is mixed with the rest" if label else "the labels are mixed"
    return Chart(
        view_title(run, view),
        f"A cell's number is 0 where {scored}, and 1 where apart; epoch 0 is the pretrained model.",
        grid_figure(
            points,
            reports["label"],
            names or usual_labels(study, run.id.task),
            scores[scores["label"] == label],
            run.record.epochs,
            ordered=run.kind.has_ordered_labels,
            traced=ids.index(traced) if traced in ids else None,
            half_width=half_width,
        ),
        scores,
        every_point,
    )


def cell_reports(run: Run, view: str, layer: int, epoch: float) -> pd.DataFrame:
    reports, points = run.grid(view)
    pc1, pc2 = points[layer - 1, run.record.epochs.index(epoch)].T
    return reports.assign(pc1=pc1, pc2=pc2)


def cell_chart(
    run: Run, reports: pd.DataFrame, names: Sequence[str], layer: int, epoch: float
) -> Chart:
    return Chart(
        f"Layer {layer}, epoch {epoch}",
        "Each point is a report, on this cell's top two principal components; reports that lie "
        "close look alike to the model.",
        cell_figure(reports, names, ordered=run.kind.has_ordered_labels),
        reports[[*PLACE, "pc1", "pc2"]],
    )


def onset_sheet(study: Study, grids: Sequence[tuple[Run, str]], names: Sequence[str] = ()) -> Sheet:
    """For runs of one task, each in a view."""
    labels = [ALL_LABELS, *(names or usual_labels(study, grids[0][0].id.task))]
    rows, parts = [], []
    for run, view in grids:
        own = ANALYSIS.of_run(study, run, "onset").query("view == @view")
        found = {
            label: f"layer {layer}, epoch {epoch:g}"
            for label, layer, epoch in own[["label", "layer", "epoch"]].to_numpy()
        }
        rows.append([view_title(run, view), *(found.get(label, "–") for label in labels)])
        parts.append(own.assign(**run.id.columns()))
    return Sheet(
        "Onset",
        "From where and when a label stays apart, or a dash if it never does. Labels that part on "
        "train but not on held-out reports mean overfitting.",
        ["", "All labels", *labels[1:]],
        rows,
        pd.concat(parts),
    )


def _first_grids(part: Study) -> Iterator[Row]:
    grids = [(run, view) for run in first_runs(part) for view in (HELD_OUT, "train")]
    yield onset_sheet(part, grids)
    for run, view in grids:
        yield naming_run(run, grid_chart(part, run, view))


ANALYSIS = Analysis(
    name="dynamics",
    title="Feature dynamics",
    version=2,
    purpose="See where and when the labels come apart.",
    stores={
        "separation": ["view", "layer", "epoch", "label", "separation"],
        "onset": ["view", "label", "layer", "epoch"],
    },
    compute=compute,
    tables=[separation, onset, trace],
    part_charts=_first_grids,
)
