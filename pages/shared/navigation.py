"""The pages, and the frame around whichever one is open."""

from functools import partial
from importlib import import_module
from pathlib import Path

import streamlit as st

from pages.shared import markup
from pages.shared.study import current_study
from sufo_core.errors import SufoError
from sufo_core.study.format import view_of
from sufo_core.study.reader import Run

HERE = Path(__file__).parent
TITLES = {
    "overview": "Overview",
    "models": "Models",
    "probing": "Probing",
    "rsa": "RSA",
    "dynamics": "Feature dynamics",
    "sparsity": "Sparsity",
    "outliers": "Outliers",
    "review": "Review",
    "export": "Export",
}


def page(name: str) -> st.Page:
    return st.Page(
        partial(_render, name), title=TITLES[name], url_path=name, default=name == "overview"
    )


def open_review(task: str, report_key: str | None = None) -> None:
    place = {"task": task} | ({"report": report_key} if report_key else {})
    st.switch_page(page("review"), query_params=place)


def open_trace(run: Run, split: str, report_key: str) -> None:
    place = run.id.columns() | {"view": view_of(split), "trace": report_key}
    st.switch_page(page("dynamics"), query_params={name: str(place[name]) for name in place})


def show_current_page() -> None:
    st.set_page_config(page_icon=HERE / "icon.svg", layout="wide")
    st.logo(HERE / "logo.svg")
    st.html(HERE / "style.css")
    st.html(f"<script>{(HERE / 'svg.js').read_text()}</script>", unsafe_allow_javascript=True)
    current = st.navigation([page(name) for name in TITLES], position="top")
    st.set_page_config(page_title=f"{current.title} · SUFO")
    current.run()


def _render(name: str) -> None:
    try:
        study = current_study()
        if study.settings.data.synthetic:
            st.html('<div class="sufo-synthetic">Synthetic data: no real patients</div>')
        import_module(f"pages.{name}").render(study)
    except SufoError as error:
        markup.notice(str(error), problem=True)
