"""Looking after one study: its title, models and reports, and archiving or deleting it."""

from collections.abc import Callable

import streamlit as st

from pages.shared import markup
from pages.shared.study import chosen_project, served_key
from pages.studies.controls import pick_table
from sufo_core.config.hub import KNOWN
from sufo_core.errors import SufoError
from sufo_core.launch import served_study
from sufo_core.projects import Project, Studies

MANAGED = "managed-study"  # the name of its folder


def show_upkeep(studies: Studies, project: Project) -> None:
    with st.container(horizontal=True, vertical_alignment="center", width=960):
        markup.heading(f"Manage {project.title}", level=1)
        _offer("Close", lambda: None)
    sections = {
        "Rename": _renaming,
        "Models": _models,
        "Add reports": _reports,
        "Archive or delete": _removing,
    }
    with st.container(width=960):
        for tab, show in zip(st.tabs(list(sections)), sections.values(), strict=True):
            with tab:
                try:
                    show(studies, project)
                except SufoError as error:
                    markup.notice(str(error), problem=True)


def _offer(title: str, act: Callable[[], object], *, enabled: bool = True) -> None:
    if st.button(title, disabled=not enabled):
        act()
        del st.session_state[MANAGED]
        st.rerun()


def _renaming(studies: Studies, project: Project) -> None:
    title = st.text_input("New title", project.title, 120, key=f"title-{project.folder.name}")
    _offer("Save the title", lambda: project.rename(title))


def _models(studies: Studies, project: Project) -> None:
    name, models = project.folder.name, project.settings().models
    markup.caption(f"It has {', '.join(models)}. Finished runs and all verdicts stay as they are.")
    spare = [source for source in KNOWN if source not in {one.source for one in models.values()}]
    add = st.multiselect("Models to add", spare, accept_new_options=True, key=f"add-{name}")
    untrained = project.untrained_models()
    title = "Models to remove, of those with no results"
    remove = st.multiselect(title, untrained, key=f"remove-{name}") if untrained else []
    _offer(
        "Train with these models",
        lambda: project.change_models(list(map(studies.model_source, add)), remove),
        enabled=bool(add or remove),
    )


def _reports(studies: Studies, project: Project) -> None:
    markup.caption(
        "Give a table with the same columns. Reports that the study has are passed over. The "
        "models are trained again, and every report keeps its split and its verdicts."
    )
    picked = pick_table(studies, f"more-{project.folder.name}")

    def add() -> None:
        assert picked
        path, name = picked
        try:
            st.toast(f"{project.add_reports(path):,} reports added.")
        except SufoError as error:
            raise SufoError(str(error).replace(path.name, name)) from None
        studies.drop_upload(path)

    _offer("Add the reports and train", add, enabled=bool(picked))


def _removing(studies: Studies, project: Project) -> None:
    markup.caption("An archived study leaves the list. Nothing of it is lost, and its links work.")
    is_archived = project.is_archived
    _offer("Bring back" if is_archived else "Archive", lambda: project.archive(undo=is_archived))
    if project.is_at(served_study()):
        markup.caption("SUFO was started on this study, so it cannot be deleted now.")
        return
    if chosen_project() == project:
        markup.caption("This tab has the study open. To delete it, leave it first.")
        markup.link("Leave the study", f"./studies?study={served_key()}")
        return
    verdicts = project.verdicts()
    markup.notice(
        f"Deleting removes the study's table, its results and its {verdicts:,} verdict(s), with "
        "their backups. It cannot be undone."
    )

    # A further verdict changes the key, and so takes the tick away.
    key = f"sure-{project.folder.name}-{verdicts}"
    is_sure = st.checkbox(f"I want to lose this study and its {verdicts:,} verdict(s)", key=key)
    _offer("Delete for good", lambda: project.delete(verdicts), enabled=is_sure)
