"""Saves what the reviewer did, and decides which report comes next."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from pages.shared.study import current_study
from sufo_core.errors import SufoError
from sufo_core.review.session import Review
from sufo_core.review.store import StoreError
from sufo_core.study.reader import Study


def review_to_show(study: Study, task: str, name: str) -> Review:
    """Read anew each time, so that a second tab does not repeat what the first has done."""
    try:
        st.session_state["review"] = Review(study, task, name)
    except StoreError:
        # After a failed save the desk must stay, with its message and the reviewer's input.
        if not st.session_state.get("answer", {}).get("error"):
            raise
    review: Review = st.session_state["review"]
    return review


def report_to_show(review: Review) -> str | None:
    """The report that the URL names, else the next one waiting."""
    named = review.study.report_ids.get(st.query_params.get("report", ""))
    if named in review.study.labels(review.task):
        return named
    again = st.session_state.get(f"revisit-{review.task}", ())
    waiting = review.unseen + [report_id for report_id in review.skipped if report_id in again]
    return waiting[0] if waiting else None


def revisit(review: Review) -> None:
    st.session_state[f"revisit-{review.task}"] = set(review.skipped)


def act(shown: Review, action: Mapping[str, Any]) -> None:
    """The action names its own task and report, so it cannot land on a later one."""
    answer = st.session_state["answer"] = {"attempt": action["attempt"], "error": ""}
    try:
        review, study = shown, current_study()
        if study is not shown.study or action["task"] != shown.task:
            review = Review(study, action["task"], shown.reviewer)
        if action["kind"] == "undo":
            undone = review.undo(action["undoes"], event_id=action["id"])
            st.query_params["report"] = str(study.reports.at[undone.report_id, "key"])
            answer["note"] = undone.note
        else:
            _decide(review, action)
    except SufoError as error:
        answer["error"] = str(error)


def _decide(review: Review, action: Mapping[str, Any]) -> None:
    report_id = review.study.report_ids.get(action["report"], "")
    if review.study.labels(review.task).get(report_id) != action["label"]:
        raise SufoError("The study was rerun, and this report has changed. Please look again.")
    if action["kind"] == "skip":
        review.skip(report_id, note=action["note"], event_id=action["id"])
    else:
        review.judge(
            report_id,
            action["category"],
            corrected_label=action.get("corrected"),
            note=action["note"],
            event_id=action["id"],
        )
    st.session_state.get(f"revisit-{review.task}", set()).discard(report_id)
    st.query_params.pop("report", None)
