"""The study on show, read anew only when `sufo run` has changed it."""

import gc
import os
from functools import lru_cache
from pathlib import Path

import streamlit as st

from pages.shared import access
from sufo_core.errors import SufoError
from sufo_core.files import make_private
from sufo_core.launch import STUDIES_VARIABLE, default_studies, served_study
from sufo_core.projects import Project, Studies
from sufo_core.study.format import COMPARISONS, MANIFEST, RUNS
from sufo_core.study.reader import Study

SERVED = ""  # the name of the study that the server was started on


def studies() -> Studies | None:
    """For a lead. A shared server has them only if it was started with a folder for them."""
    named = os.environ.get(STUDIES_VARIABLE)
    if not access.is_lead() or access.is_kept_blind(_study(served_study())):
        return None
    if named is None and access.needs_sign_in():
        return None
    return Studies(Path(named) if named else default_studies())


def chosen_name() -> str:
    """A change of page drops the URL's parameters, and a reload the session's."""
    name = st.query_params.get("study", st.session_state.get("study", SERVED))
    if name != SERVED and name != st.query_params.get("study"):
        st.query_params["study"] = name
    st.session_state["study"] = name
    return str(name)


def switch_to(name: str) -> None:
    st.session_state["study"] = name
    st.query_params.clear()
    for about_the_last in ("choices", "review", "visited", "search"):
        st.session_state.pop(about_the_last, None)


def chosen_project() -> Project | None:
    if (name := chosen_name()) == SERVED:
        return None
    project = folder.projects().get(name) if (folder := studies()) else None
    if project is None or not project.can_open:
        # Showing the served study in its place could pass for the one that was asked for.
        del st.session_state["study"]
        raise SufoError("That study is not here, or is not open to you.")
    return project


def current_study() -> Study:
    project = chosen_project()
    return _study(project.results if project else served_study())


def _study(folder: Path) -> Study:
    changing = (folder / MANIFEST, folder / RUNS, folder / COMPARISONS)
    return _read(folder, tuple(path.stat().st_mtime_ns for path in changing if path.exists()))


@lru_cache(maxsize=4)
def _read(folder: Path, _modified: tuple[int, ...]) -> Study:
    gc.collect()  # Outdated studies are large, and refer to themselves.
    study = Study(folder)
    make_private(folder)
    return study
