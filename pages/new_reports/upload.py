"""The form that takes a table of new reports, and the progress of its labelling."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import streamlit as st

from pages.shared import access, markup
from pages.shared.failures import discreet
from sufo_core.batch_jobs import BatchJob, Order
from sufo_core.corpus.readings import SUFFIXES
from sufo_core.errors import SufoError, how_to_install
from sufo_core.study.batches import MAX_NAME_CHARACTERS
from sufo_core.study.reader import Study

ACCURACIES = (0.95, 0.9, 0.97, 0.99)
REFRESH_SECONDS = 2


def show_upload(study: Study, *, is_first: bool) -> None:
    batch = BatchJob(study.folder)
    if batch.job.is_running:
        st.fragment(_follow, run_every=REFRESH_SECONDS)(batch)
        return
    if (ending := batch.job.ending()) and ending.problem:
        problem = ending.problem.replace(batch.table().name, "the table")
        markup.notice(f"{batch.order().batch} was not labelled. {problem}", problem=True)
    if not find_spec("torch"):
        markup.notice(f"Labelling needs torch. {how_to_install('train')}")
        return
    with st.expander("Label a table", expanded=is_first):
        _form(study, batch)


def _form(study: Study, batch: BatchJob) -> None:
    data, turn = study.settings.data, st.session_state.get("batch-form", 0)
    needed = ", ".join(filter(None, [data.id, *data.text]))
    markup.caption(
        f"It needs the columns {needed}. If it has labels too, the model is scored on them."
    )
    upload = st.file_uploader("A table with one report a row", key=f"batch-upload-{turn}")
    if upload is None:
        return
    file = Path(upload.name)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name of the batch", file.stem[:MAX_NAME_CHARACTERS], width=240)
        accuracy = st.selectbox(
            "Accuracy of accepted answers", ACCURACIES, format_func="{:.0%}".format, width=200
        )
        tasks = st.multiselect("Tasks", list(study.settings.tasks), list(study.settings.tasks))
        is_started = st.button("Label these reports", type="primary", disabled=not tasks)
    if is_started:
        suffix = file.suffix.lower() if file.suffix.lower() in SUFFIXES else ".csv"
        try:
            batch.start(
                Order(batch=name, accuracy=accuracy, tasks=tasks, suffix=suffix), upload.getbuffer()
            )
        except SufoError as error:
            markup.notice(str(error), problem=True)
            return
        st.session_state["batch-form"] = turn + 1
        st.rerun()


def _follow(batch: BatchJob) -> None:
    """A fragment runs without the page's own checks, so it asks again who is there."""
    with discreet(batch.study_folder), suppress(SufoError):
        if access.is_lead() and batch.job.is_running:
            progress = batch.progress()
            with st.container(horizontal=True, vertical_alignment="center", width=860):
                markup.progress(
                    batch.order().batch, round(100 * progress.share), 100, progress.doing
                )
                if not st.button("Cancel"):
                    return
            batch.cancel()
    st.rerun()
