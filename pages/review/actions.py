"""Saves what the reviewer did, and decides which report comes next."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from pages.review import filters
from pages.review.filters import HOME
from pages.shared import access
from pages.shared.failures import discreet
from pages.shared.reviewer import known_name
from pages.shared.study import chosen_key, current_study
from sufo_core.errors import SufoError
from sufo_core.review.database import StoreError
from sufo_core.review.finding import TO_DO
from sufo_core.review.session import ConflictError, Review
from sufo_core.study.batch_view import batch_name
from sufo_core.study.reader import Study

END = "end"  # in the URL, in place of a report's key


def review_to_show(kind: type[Review], study: Study, task: str, name: str) -> Review:
    """Read anew each time, so that a second tab does not repeat what the first has done."""
    try:
        st.session_state["review"] = kind(study, task, name)
    except StoreError:
        # After a failed save the desk must stay, with its message and the reviewer's input.
        kept = st.session_state.get("review")
        is_same = type(kept) is kind and (kept.task, kept.reviewer.casefold()) == (
            task,
            name.casefold(),
        )
        if not (is_same and st.session_state.get("answer", {}).get("error")):
            raise
    review: Review = st.session_state["review"]
    return review


def report_to_show(review: Review, found: list[str]) -> str | None:
    """The report that the URL names, else the first that was found."""
    key = st.query_params.get("report", "")
    named = review.study.report_ids.get(key)
    if named in review.study.labels(review.task):
        return named
    return found[0] if found and key != END else None


def place(review: Review) -> str:
    """Which study and batch an action is for."""
    return f"{chosen_key()} {batch_name(review.study)}"


def act(shown: Review, action: Mapping[str, Any]) -> None:
    """The action names its own study, task and report, so it cannot land on another."""
    answer = st.session_state["answer"] = {"attempt": action["attempt"], "error": ""}
    answer["kind"] = action["kind"]
    try:
        with discreet(shown.study.folder):
            if action["kind"] == "go":
                _visit(shown, action.get("toTask", shown.task))
                _go_to(action["to"])
            elif action["kind"] == "queue":
                filters.show_only(TO_DO)
            elif action["kind"] == "undo":
                review = _acting(shown, action)
                undone = review.undo(action["undoes"], event_id=action["id"])
                _visit(shown, review.task)
                _go_to(str(review.study.reports.at[undone.report_id, "key"]))
                answer["note"] = undone.note
            elif action["kind"] != "list":
                _decide(_acting(shown, action), action)
                _go_to(
                    _return(shown, action["report"]) if HOME in st.query_params else action["then"]
                )
    except SufoError as error:
        answer["error"] = str(error)
        answer["conflict"] = isinstance(error, ConflictError)
        # The key is to be pressed again, so this report must stay, whatever else has changed.
        if "report" in action:
            _go_to(action["report"])


def _acting(shown: Review, action: Mapping[str, Any]) -> Review:
    """A callback comes before the page's own check of who the visitor is."""
    if action["study"] != place(shown) or shown.study.folder != current_study().folder:
        raise SufoError("This page was opened on another study or batch. Please look again.")
    if known_name().casefold().split() != action["reviewer"].casefold().split():
        raise SufoError("This page was opened under another name. Please look again.")
    if action["desk"] != shown.kind or (shown.kind == "adjudication" and not access.is_lead()):
        raise SufoError("Only a lead may adjudicate, on that page.")
    # As it was shown, even if a run has ended since: the event records what was on the page.
    if action["task"] == shown.task:
        return shown
    return type(shown)(shown.study, action["task"], shown.reviewer)


def _decide(review: Review, action: Mapping[str, Any]) -> None:
    now = review.study if batch_name(review.study) else current_study()  # A batch never changes.
    report_id = now.report_ids.get(action["report"], "")
    if (
        review.task not in now.settings.tasks
        or now.labels(review.task).get(report_id) != action["label"]
    ):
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
            replaces=action["replaces"],
        )


def forget_home() -> None:
    st.query_params.pop(HOME, None)


def _visit(shown: Review, task: str) -> None:
    if task != shown.task:
        home = st.query_params.pop(HOME, shown.task)
        st.query_params.update({"task": task} | ({HOME: home} if home != task else {}))


def _return(shown: Review, key: str) -> str:
    """To the task that was left, and to this report if it waits there."""
    home = st.query_params["task"] = st.query_params.pop(HOME)
    is_known = home in shown.study.settings.tasks
    judged = type(shown)(shown.study, home, shown.reviewer).verdicts if is_known else {}
    return "" if shown.study.report_ids[key] in judged else key


def _go_to(key: str) -> None:
    """With no key, to the first report of the list."""
    if key:
        st.query_params["report"] = key
    else:
        st.query_params.pop("report", None)
