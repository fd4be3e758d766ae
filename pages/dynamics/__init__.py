"""Feature dynamics: the layer × epoch grid, and any of its cells drawn large."""

import numpy as np
import pandas as pd
import streamlit as st

from pages.shared import charts, markup
from pages.shared.choices import choose, choose_run, require_runs
from pages.shared.reports import report_panel
from sufo_core.figures.dynamics import cell_figure, grid_figure
from sufo_core.study.format import VIEWS
from sufo_core.study.reader import Run, Study


def render(study: Study) -> None:
    require_runs(study)
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    with controls:
        run = choose_run(study)
        view = choose("Split", "view", list(VIEWS), width=170, describe=_spelled_out)
    reports, grid = run.grid(view)
    if "layer" not in st.query_params:
        _grid(study, run, view, reports, grid)
        return
    with controls:
        layer = choose("Layer", "layer", range(1, grid.shape[0] + 1), width=90)
        epoch = choose("Epoch", "epoch", range(grid.shape[1]), width=90)
        st.button("Back to the grid", on_click=_close_cell)
    markup.caption(
        "Each point is a report, on this layer's and epoch's top two principal components; "
        "reports that lie close look alike to the model."
    )
    left, right = st.columns([3, 2], gap="medium")
    with left:
        points = grid[layer - 1, epoch]
        in_cell = reports.assign(pc1=points[:, 0], pc2=points[:, 1])
        figure = cell_figure(in_cell, study.label_names(run.id.task))
        picked = charts.pick_reports(figure, f"cell-{run.id.key}-{view}-{layer}-{epoch}", in_cell)
    with right:
        if len(picked):
            report_panel(study, run.id.task, picked)
        else:
            markup.caption("Click a point to read its report.")


def _grid(study: Study, run: Run, view: str, reports: pd.DataFrame, grid: np.ndarray) -> None:
    separation, onset = (
        table[(table["view"] == view) & (table["label"] == "")]
        for table in (run.table("separation"), run.table("onset"))
    )
    found = "".join(
        f" Here they stay apart from layer {layer} and epoch {epoch}."
        for layer, epoch in onset[["layer", "epoch"]].to_numpy()
    )
    markup.caption(
        "Look for where the labels come apart: a cell's number is 0 when they are mixed and 1 "
        f"when they are apart.{found} Click a cell to open it."
    )
    figure = grid_figure(grid, reports["label"], study.label_names(run.id.task), separation)
    if cell := charts.pick_cell(figure, f"grid-{run.id.key}-{view}"):
        layer, epoch = cell
        st.query_params.update(layer=str(layer), epoch=str(epoch))
        st.rerun()


def _close_cell() -> None:
    for name in ("layer", "epoch"):
        st.query_params.pop(name, None)


def _spelled_out(view: str) -> str:
    return view.replace("+", " and ")
