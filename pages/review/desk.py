"""The desk: the report beside its controls. Its script keeps keys on the report on show."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from string import ascii_uppercase, digits
from typing import Any

import streamlit as st
from streamlit.components.v2.types import ComponentRenderer

from pages.review import actions
from pages.review.reviewer import COOKIE
from pages.shared.reports import LEGEND, report_html
from sufo_core.review.categories import CATEGORIES, NO_VALUE, PRECEDENCE, WRONG_LABEL
from sufo_core.review.session import MAX_NOTE_CHARACTERS, Review
from sufo_core.review.store import Event

NO_VALUE_KEY = "X"
# 1 is not dealt, so that a doubled "wrongly labeled" picks nothing; nor are the command keys.
LABEL_KEYS = [key for key in "234567890" + ascii_uppercase if key not in "FNSU" + NO_VALUE_KEY]


def label_keys(names: Sequence[str]) -> dict[str, str]:
    """A label that is one digit has that key. Labels beyond the keys are left to the mouse."""
    spare = (key for key in LABEL_KEYS if key not in names)
    return {name: name if name in set(digits) else next(spare, "") for name in names}


def show_desk(review: Review, report_id: str | None) -> None:
    last = review.last
    answer = st.session_state.get("answer", {})
    action = _desk()(
        key="desk",
        data={
            "task": review.task,
            "cookie": {"name": COOKIE, "value": review.reviewer},
            "categories": [asdict(category) for category in CATEGORIES.values()],
            "wrongLabel": WRONG_LABEL,
            "report": _report(review, report_id) if report_id else None,
            "ending": _ending(review),
            "last": last and {"id": last.event_id, "text": f"{last.report_id}: {_in_words(last)}"},
            "answer": answer,
        },
        on_action_change=lambda: actions.act(review, st.session_state["desk"]["action"]),
    ).get("action")
    # On a new connection the action arrives before any callback is known.
    if action and action["attempt"] != answer.get("attempt"):
        actions.act(review, action)
        st.rerun()


@cache
def _desk() -> ComponentRenderer:
    html, css, js = (
        Path(__file__).with_suffix(suffix).read_text("utf-8") for suffix in (".html", ".css", ".js")
    )
    html = html.format(legend=LEGEND, precedence=PRECEDENCE, note_length=MAX_NOTE_CHARACTERS)
    return st.components.v2.component("desk", html=html, css=css, js=js, isolate_styles=False)


def _report(review: Review, report_id: str) -> dict[str, Any]:
    study, task = review.study, review.task
    label = study.labels(task)[report_id]
    reason = review.queue["reason"].get(report_id, "Not flagged by any model")
    suggestion, earlier = review.suggestion(report_id), review.verdicts.get(report_id)
    corrections = [
        {"key": key, "name": name, "value": name}
        for name, key in label_keys(study.label_names(task)).items()
        if name != label
    ]
    return {
        "key": study.reports.at[report_id, "key"],
        "id": report_id,
        "description": study.settings.tasks[task].description,
        "label": label,
        "reason": f"{reason}. The models suggest label {suggestion}."
        if suggestion
        else f"{reason}.",
        "earlier": f"Your verdict so far: {_in_words(earlier)}" if earlier else "",
        "note": review.notes.get(report_id, ""),
        "html": report_html(study, task, report_id),
        "corrections": [*corrections, {"key": NO_VALUE_KEY, "name": "No value", "value": NO_VALUE}],
    }


def _ending(review: Review) -> str:
    if review.queue.empty:
        return "No report is queued for this task."
    if review.skipped:
        return f"You have reached the end of this queue, with {len(review.skipped)} skipped."
    return "You have reviewed every report in this queue. Thank you."


def _in_words(event: Event) -> str:
    if event.category is None:
        return "skipped"
    name = CATEGORIES[event.category].name
    if event.corrected_label is None:
        return name
    return f"{name}, should be {event.corrected_label or 'no value'}"
