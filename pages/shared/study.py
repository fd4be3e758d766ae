"""The study that the address names, read anew only when `sufo run` has changed it."""

import gc
import os
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import streamlit as st

from pages.shared import access
from sufo_core.errors import SufoError
from sufo_core.files import make_private
from sufo_core.hashing import digest
from sufo_core.launch import STUDIES_VARIABLE, default_studies, served_study
from sufo_core.projects import Project, Studies
from sufo_core.study.format import COMPARISONS, MANIFEST, RUNS
from sufo_core.study.manifest import read_manifest
from sufo_core.study.reader import Study

PARAMETER = "study"


class UnknownStudyError(SufoError):
    """The address names a study that this visitor cannot be shown."""


def studies() -> Studies | None:
    """For a lead. A shared server has them only if it was started with a folder for them."""
    named = os.environ.get(STUDIES_VARIABLE)
    if not access.is_lead() or access.is_kept_blind(_study(served_study())):
        return None
    if named is None and access.needs_sign_in():
        return None
    return Studies(Path(named) if named else default_studies())


def hold_in_address() -> None:
    """The browser keeps a bound widget's parameter from page to page, and when it reconnects."""
    if PARAMETER not in st.session_state and not st.query_params.get(PARAMETER):
        st.session_state[PARAMETER] = st.query_params[PARAMETER] = served_key()
    st.text_input("Study", key=PARAMETER, bind="query-params")


def chosen_key() -> str:
    return str(st.session_state.get(PARAMETER) or st.query_params.get(PARAMETER) or served_key())


def served_key() -> str:
    return _study(served_study()).manifest.id


def projects_by_key() -> dict[str, Project]:
    """Those that can be opened. A copy of a folder has its id, so its name is added."""
    folder, served = studies(), served_study()
    projects = [one for one in folder.projects().values() if one.can_open] if folder else []
    ids = {one: _id(one.results, _modified(one.results)) for one in projects}
    uses = Counter([served_key(), *(own for one, own in ids.items() if not one.is_at(served))])
    return {
        own if uses[own] == 1 or one.is_at(served) else f"{own}-{digest(one.folder.name)}": one
        for one, own in ids.items()
        if own
    }


def chosen_project() -> Project | None:
    return projects_by_key().get(chosen_key())


def current_study() -> Study:
    if chosen_key() == served_key():
        return _study(served_study())
    if (project := chosen_project()) is None:
        # Showing the served study in its place could pass for the one that was asked for.
        raise UnknownStudyError("That study is not here, or is not open to you.")
    return _study(project.results)


def latest(study: Study) -> Study:
    """The same study, as a run may since have left it."""
    now = _study(study.folder)
    return now if now.manifest.id == study.manifest.id else study


@lru_cache(maxsize=256)
def _id(folder: Path, _modified: tuple[int, ...]) -> str | None:
    """None for a damaged study, which must not hide the others."""
    with suppress(SufoError):
        return read_manifest(folder).id
    return None


def _modified(folder: Path) -> tuple[int, ...]:
    changing = (folder / MANIFEST, folder / RUNS, folder / COMPARISONS)
    return tuple(path.stat().st_mtime_ns for path in changing if path.exists())


def _study(folder: Path) -> Study:
    return _read(folder, _modified(folder))


@lru_cache(maxsize=4)
def _read(folder: Path, _modified: tuple[int, ...]) -> Study:
    gc.collect()  # Outdated studies are large, and refer to themselves.
    study = Study(folder)
    make_private(folder)
    return study
