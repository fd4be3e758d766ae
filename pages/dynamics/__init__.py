"""Feature dynamics: the layer × epoch grid, alone or beside another, and any cell drawn large."""

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.shared import charts, markup
from pages.shared.choices import choose, choose_labels, choose_run, hold
from pages.shared.reports import report_panel
from sufo_core.analyses import dynamics
from sufo_core.study.format import HELD_OUT, VIEWS
from sufo_core.study.reader import Run, Study

LISTED = 100

Grid = tuple[Run, str]  # a run in a view


def render(study: Study) -> None:
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    with controls:
        run = choose_run(study)
        view = choose("Split", "view", list(VIEWS), width=170, describe=dynamics.spelled_out)
    names = choose_labels(study, run.id.task)
    if "layer" in st.query_params:
        _cell(study, run, view, names, controls)
        return
    with controls:
        grids = [(run, view), *_choose_neighbour(study, run, view)]
        labels = [dynamics.ALL_LABELS, *names]
        label = choose(
            "Score", "label", labels, width=120, describe=lambda one: one or "all labels"
        )
        traced = _choose_traced(study, grids)
        last = {"layer": len(run.coordinates(view)), "epoch": run.record.epochs[-1]}
        st.button("Open a cell", on_click=lambda: hold(**last))
    charts.show_sheet(dynamics.onset_sheet(study, grids, names), "onset")
    for column, (own, own_view) in zip(st.columns(len(grids)), grids, strict=True):
        with column:
            chart = dynamics.grid_chart(
                study, own, own_view, names, label=label, traced=traced, half_width=len(grids) > 1
            )
            if cell := charts.pick_cell(chart, f"grid-{own.id.key}-{own.id.model}-{own_view}"):
                hold(
                    model=own.id.model,
                    seed=own.id.seed,
                    view=own_view,
                    layer=cell[0],
                    epoch=cell[1],
                )
                st.rerun()
    markup.caption("Click a cell to open it.")


def _choose_neighbour(study: Study, run: Run, view: str) -> list[Grid]:
    """The other split of the same run, or the same split of another model."""
    other_view = HELD_OUT if view == "train" else "train"
    options: dict[str, list[Grid]] = {"nothing": [], "other split": [(run, other_view)]}
    rivals = [
        one for one in study.only(run.id.task, run.id.variant).runs() if one.id.fold == run.id.fold
    ]
    for rival in sorted(rivals, key=lambda one: one.id.seed != run.id.seed):
        if rival.id.model != run.id.model:
            options.setdefault(f"model {rival.id.model}", [(rival, view)])
    names = {"other split": dynamics.spelled_out(other_view)}
    chosen = choose(
        "Beside", "beside", list(options), width=170, describe=lambda one: names.get(one, one)
    )
    return options[chosen]


def _choose_traced(study: Study, grids: list[Grid]) -> str | None:
    """Of the reports on show, hardest first. The URL holds the report's key, not its id."""
    shown = pd.concat(run.in_view(view) for run, view in grids).sort_values("margin")
    keys = study.reports.loc[shown["report_id"].unique(), "key"].tolist()
    ids = study.report_ids
    key = choose(
        "Trace a report", "trace", ["", *keys], width=150, describe=lambda key: ids.get(key, "none")
    )
    return ids.get(key)


def _cell(
    study: Study, run: Run, view: str, names: tuple[str, ...], controls: DeltaGenerator
) -> None:
    with controls:
        layer = choose("Layer", "layer", range(1, len(run.coordinates(view)) + 1), width=90)
        epoch = choose("Epoch", "epoch", run.record.epochs, width=90)
        st.button(
            "Back to the grid", on_click=lambda: hold(layer=None, epoch=None, pick=None, box=None)
        )
    left, right = st.columns([3, 2], gap="medium")
    with left:
        reports = dynamics.cell_reports(run, view, layer, epoch)
        chart = dynamics.cell_chart(run, reports, names, layer, epoch)
        picked = charts.pick_reports(
            study, chart, f"cell-{run.id.key}-{view}-{layer}-{epoch}", reports
        )
    with right:
        if len(picked):
            markup.heading(f"{len(picked)} selected")
        else:
            markup.caption("Click a point to read its report. These are the hardest to learn.")
            picked = reports[reports["label"].isin(names)].nsmallest(LISTED, "margin")
        if len(picked):
            report_panel(study, run.id.task, picked, run=run)
