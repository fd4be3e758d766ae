"""The pages, who may open them, and the frame around whichever one is open."""

from functools import partial
from importlib import import_module
from pathlib import Path

import streamlit as st

from pages.shared import access, markup, sign_in
from pages.shared.failures import discreet
from pages.shared.study import current_study, studies
from sufo_core.errors import SufoError
from sufo_core.study.format import view_of
from sufo_core.study.reader import Run, Study

HERE = Path(__file__).parent
TITLES = {
    "overview": "Overview",
    "models": "Models",
    "similarity": "Similarity",
    "errors": "Errors",
    "probing": "Probing",
    "decoding": "Decoding",
    "gold_rsa": "Gold RSA",
    "rsa": "RSA",
    "dynamics": "Feature dynamics",
    "sparsity": "Sparsity",
    "outliers": "Outliers",
    "review": "Review",
    "team": "Team",
    "adjudicate": "Adjudicate",
    "export": "Export",
    "studies": "Studies",
}
# These show other people's verdicts.
FOR_LEADS = ("team", "adjudicate", "export")
FOR_LABELS = ("models", "probing", "sparsity", "outliers")
FOR_SCORES = ("similarity", "errors", "decoding", "gold_rsa")
REACHED_BY_LINK = ("adjudicate",)


def open_pages(study: Study) -> list[str]:
    switching = ["studies"] if studies() else []
    if access.is_kept_blind(study):
        return ["review", *switching]
    closed = {"studies", *(() if access.is_lead() else FOR_LEADS)}
    closed |= {*(() if study.has_labels else FOR_LABELS), *(() if study.has_scores else FOR_SCORES)}
    return [name for name in TITLES if name not in closed] + switching


def page(name: str, *, listed: bool = True) -> st.Page:
    return st.Page(
        partial(_render, name),
        title=TITLES[name],
        url_path=name,
        default=name == "overview",
        visibility="visible" if listed and name not in REACHED_BY_LINK else "hidden",
    )


def open_review(task: str, report_key: str | None = None, *, name: str = "review") -> None:
    place = {"task": task} | ({"report": report_key} if report_key else {})
    st.switch_page(page(name), query_params=place)


def open_trace(run: Run, split: str, report_key: str) -> None:
    place = run.id.columns() | {"view": view_of(split), "trace": report_key}
    st.switch_page(page("dynamics"), query_params={name: str(place[name]) for name in place})


def show_current_page() -> None:
    st.set_page_config(page_icon=HERE / "icon.svg", layout="wide")
    st.logo(HERE / "logo.svg")
    st.html(HERE / "style.css")
    markup.script((HERE / "svg.js").read_text("utf-8"))
    with discreet():
        try:
            listed = open_pages(current_study()) if _is_admitted() else []
        except SufoError:
            listed = []  # The page itself says why.
        # Every page is known to everyone, so that a deep link waits at the door.
        pages = [page(name, listed=name in listed) for name in TITLES]
        current = st.navigation(pages, position="top")
        st.set_page_config(page_title=f"{current.title} · SUFO")
        current.run()


def _is_admitted() -> bool:
    return not access.needs_sign_in() or sign_in.is_admitted()


def _render(name: str) -> None:
    """The one way to any page."""
    try:
        if not _is_admitted():
            sign_in.show_door()
            return
        study = current_study()
        if name not in (allowed := open_pages(study)):
            st.switch_page(page(allowed[0]))
        if access.needs_sign_in():
            sign_in.show_signed_in()
        if study.settings.data.synthetic and name != "studies":
            st.html('<div class="sufo-synthetic">Synthetic data: no real patients</div>')
        if name in FOR_LABELS + FOR_SCORES:
            study = study.scored() if name in FOR_SCORES else study.labelled()
        import_module(f"pages.{name}").render(study)
    except SufoError as error:
        markup.notice(str(error), problem=True)
