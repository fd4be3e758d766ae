"""The pages, who may open them, and the frame around whichever one is open."""

from contextlib import suppress
from functools import partial
from html import escape
from importlib import import_module
from pathlib import Path

import streamlit as st

from pages.shared import access, markup, sign_in
from pages.shared.analysis import show_analysis
from pages.shared.failures import discreet
from pages.shared.study import UnknownStudyError, current_study, hold_in_address, studies
from sufo_core.analyses.registry import PAGES
from sufo_core.errors import SufoError
from sufo_core.study.format import view_of
from sufo_core.study.reader import Run, Study

HERE = Path(__file__).parent
TITLES = {
    "overview": "Overview",
    **{name: analysis.title for name, analysis in PAGES.items()},
    "review": "Review",
    "new_reports": "New reports",
    "team": "Team",
    "adjudicate": "Adjudicate",
    "export": "Export",
    "studies": "Studies",
}
COMPARING = ("models", "clinical", "similarity", "errors", "outliers")
# The menu, by job. The first part needs no heading: it is all that a clinician has to see.
MENU = {
    "": ("overview", "review", "new_reports", "team", "adjudicate", "export", "studies"),
    "Compare models": COMPARING,
    "Inside a model": tuple(name for name in PAGES if name not in COMPARING),
}
# These show other people's verdicts.
FOR_LEADS = ("new_reports", "team", "adjudicate", "export")
REACHED_BY_LINK = ("adjudicate",)
SIGN_IN_CHECK_SECONDS, IDLE_SECONDS = 5, 3600


def open_pages(study: Study) -> list[str]:
    switching = ["studies"] if studies() else []
    if access.is_kept_blind(study):
        return ["review", *switching]
    closed = {"studies", *(() if access.is_lead() else FOR_LEADS)}
    closed |= {name for name, analysis in PAGES.items() if not analysis.applies_to(study)}
    return [name for name in TITLES if name not in closed] + switching


def page(name: str, *, listed: bool = True) -> st.Page:
    return st.Page(
        partial(_render, name),
        title=TITLES[name],
        url_path=name,
        default=name == "overview",
        visibility="visible" if listed and name not in REACHED_BY_LINK else "hidden",
    )


def open_review(
    task: str, report_key: str | None = None, *, name: str = "review", batch: str = ""
) -> None:
    place = {"task": task, "report": report_key, "batch": batch}
    st.switch_page(page(name), query_params={key: own for key, own in place.items() if own})


def open_trace(run: Run, split: str, report_key: str) -> None:
    place = run.id.columns() | {"view": view_of(split), "trace": report_key}
    st.switch_page(page("dynamics"), query_params={name: str(place[name]) for name in place})


def show_current_page() -> None:
    st.set_page_config(page_icon=HERE / "icon.svg", layout="wide")
    st.logo(HERE / "logo.svg")
    st.html(HERE / "style.css")
    markup.script("".join((HERE / name).read_text("utf-8") for name in ("svg.js", "links.js")))
    study, listed = None, []
    with discreet(), suppress(SufoError):  # The page itself says why.
        hold_in_address()
        if _is_admitted():
            listed = open_pages(study := current_study())
    with discreet(study.folder if study else None):
        # Every page is known to everyone, so that a deep link waits at the door.
        menu = {
            heading: [page(name, listed=name in listed) for name in names]
            for heading, names in MENU.items()
        }
        current = st.navigation(menu, position="top")
        names = [current.title, study.settings.title if study else "", "SUFO"]
        st.set_page_config(page_title=" · ".join(filter(None, names)))
        current.run()


def _watch() -> None:
    """A browser with a timed fragment runs the page again whenever it reconnects.

    Without that, its buttons would call on a session that a restarted server has forgotten.
    """
    with discreet(), suppress(SufoError):
        if _is_admitted():
            return
    st.rerun()


def _show_frame(study: Study) -> None:
    synthetic = '<b class="sufo-synthetic">Synthetic data</b>' * study.settings.data.synthetic
    title = escape(study.settings.title)
    with st.container(key="frame", horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.html(f'<p class="sufo-study"><span title="{title}">{title}</span>{synthetic}</p>')
        if is_shared := access.needs_sign_in():
            sign_in.show_signed_in()
    with st.container(key="watch"):
        st.fragment(_watch, run_every=SIGN_IN_CHECK_SECONDS if is_shared else IDLE_SECONDS)()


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
        _show_frame(study)
        if name in PAGES:
            show_analysis(PAGES[name], study)
        else:
            import_module(f"pages.{name}").render(study)
    except SufoError as error:
        markup.notice(str(error), problem=True)
        if isinstance(error, UnknownStudyError):
            markup.link("Open the study that this server was started on", "./")
