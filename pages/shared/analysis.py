"""The page of an analysis: its own module in `pages` if it has one, or else all its charts."""

from collections.abc import Iterable
from importlib import import_module
from importlib.util import find_spec

import streamlit as st

from pages.shared import charts, markup
from pages.shared.choices import carry_over, choose_part
from sufo_core.analyses.base import Analysis
from sufo_core.analyses.items import Chart, Item, Row, Sheet
from sufo_core.study.reader import Study


def show_analysis(analysis: Analysis, study: Study) -> None:
    study = study.of_kind(*analysis.kinds)
    if not analysis.parts(study):
        markup.notice("No run has results yet. They appear here as `sufo run` finishes each.")
        return
    carry_over()
    charts.load_scripts()
    top = st.empty()
    if find_spec(own := f"pages.{analysis.name}"):
        import_module(own).render(study)
    else:
        with st.container(horizontal=True):
            part = choose_part(study, answers=not analysis.needs_runs)
        show_rows([*analysis.part_charts(part), *analysis.charts(study)])
    # What is lacking is known only once the page has asked for it.
    if notes := analysis.notes(study):
        with top:
            markup.notice(" ".join(notes))


def show_rows(rows: Iterable[Row]) -> None:
    for row in rows:
        if not isinstance(row, tuple):
            _show(row)
            continue
        for column, item in zip(st.columns(len(row), gap="large"), row, strict=True):
            with column:
                _show(item)


def _show(item: Item) -> None:
    if isinstance(item, Chart):
        charts.show(item, item.title)
    elif isinstance(item, Sheet):
        charts.show_sheet(item, item.title)
    else:
        markup.caption(item)
