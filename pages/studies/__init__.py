"""Studies: start one from a table, follow its run, look after it, and switch between them."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.shared import markup
from pages.shared.failures import discreet
from pages.shared.study import projects_by_key, served_key, studies
from pages.studies.new import show_form
from pages.studies.upkeep import MANAGED, show_upkeep
from sufo_core.errors import SufoError
from sufo_core.launch import served_study
from sufo_core.projects import RUNNING, STOPPED, Project, Studies
from sufo_core.study.manifest import read_manifest
from sufo_core.study.reader import Study

REFRESH_SECONDS, WIDTH = 2, 960


def render(study: Study) -> None:
    markup.heading("Studies", level=1)
    folder = studies()
    assert folder, "the page is open only to those who have the folder"
    is_busy = any(project.state == RUNNING for project in folder.projects().values())
    st.fragment(_refresh_list, run_every=REFRESH_SECONDS if is_busy else None)()
    if managed := folder.projects().get(st.session_state.get(MANAGED, "")):
        show_upkeep(folder, managed)
        return
    markup.heading("New study", level=1)
    show_form(folder)


def _refresh_list() -> None:
    """A fragment runs without the page's own checks, so it asks for the folder again."""
    try:
        with discreet():
            if folder := studies():
                _show_list(folder)
    except SufoError as error:
        markup.notice(str(error), problem=True)


def _show_list(folder: Studies) -> None:
    with _row():
        title = read_manifest(served_study()).settings.title
        markup.progress(title, 1, 1, "The study that SUFO was started on")
        _offer_opening(served_key(), title)
    keys = {project: key for key, project in projects_by_key().items()}
    projects = list(folder.projects().values())
    for project in (project for project in projects if not project.is_archived):
        _show_project(project, keys.get(project))
    if archived := [project for project in projects if project.is_archived]:
        with st.expander("Archived studies", width=WIDTH):
            for project in archived:
                _show_project(project, keys.get(project))


def _show_project(project: Project, key: str | None) -> None:
    name, state = project.folder.name, project.state
    with _row():
        _show_state(project, state)
        if state == RUNNING and st.button("Cancel", key=f"cancel-{name}"):
            project.cancel()
            st.rerun()
        if state == STOPPED and st.button("Resume", key=f"resume-{name}"):
            project.start()
            st.rerun()
        if key:
            _offer_opening(key, name)
        if st.button("Manage", key=f"manage-{name}", disabled=state == RUNNING):
            st.session_state[MANAGED] = name
            st.rerun()
    if state == STOPPED and (why := project.why_stopped()):
        with st.container(width=WIDTH):
            markup.notice(why, problem=True)
        ending = project.job.ending()
        if ending and ending.can_force and st.button("Go on all the same", key=f"force-{name}"):
            project.start(force=True)
            st.rerun()


def _row() -> DeltaGenerator:
    return st.container(horizontal=True, vertical_alignment="center", width=WIDTH)


def _show_state(project: Project, state: str) -> None:
    if state != RUNNING:
        markup.progress(project.title, state != STOPPED, 1, state.capitalize())
        return
    progress = project.progress()
    detail = progress.doing
    if (left := progress.seconds_left) is not None:
        detail += f", about {left / 60:.0f} min left" if left > 60 else ", under a minute left"
    markup.progress(project.title, round(100 * progress.share), 100, detail)


def _offer_opening(key: str, name: str) -> None:
    """By a link, so that nothing of the last study stays in the tab."""
    markup.link("Open", f"./?study={key}", f"Open {name}")
