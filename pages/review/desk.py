"""The desk: the report beside its controls. Its script keeps keys on the report on show."""

from functools import cache
from pathlib import Path

import streamlit as st
from streamlit.components.v2.types import ComponentRenderer

from pages.review import actions, wording
from pages.shared import access
from pages.shared.reviewer import COOKIE, welcome
from sufo_core.config.categories import WRONG_LABEL
from sufo_core.corpus.labels import MAX_LABEL_CHARACTERS
from sufo_core.review.finding import Wanted
from sufo_core.review.session import MAX_NOTE_CHARACTERS, Review

SCRIPTS = ("dom.js", "notes.js", "reading.js", "labels.js", "dialog.js", "desk.js")


def show_desk(review: Review, wanted: Wanted, found: list[str], report_id: str | None) -> None:
    last, answer = review.last, st.session_state.get("answer", {})
    action = _desk()(
        key="desk",
        data={
            "study": actions.place(review),
            "task": review.task,
            "desk": review.kind,
            "reviewer": review.reviewer,
            "cookie": None if access.needs_sign_in() else COOKIE,
            "welcome": "" if answer else welcome(review.study, review.reviewer),
            "search": wanted.search,
            "found": wording.search_result(review, wanted.search, found),
            "outlook": wording.outlook(review),
            "wrongLabel": WRONG_LABEL,
            "report": wording.report(review, wanted, report_id) if report_id else None,
            "place": wording.place(review, wanted, found, report_id),
            "ending": wording.ending(review, wanted, found),
            "last": last
            and {"id": last.event_id, "task": last.task, "text": wording.said(review, last)},
            "verdicts": wording.own_verdicts(review) if answer.get("kind") == "list" else [],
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
    def read(*names: str) -> str:
        return "\n".join(Path(__file__).with_name(name).read_text("utf-8") for name in names)

    html = read("desk.html").format(note=MAX_NOTE_CHARACTERS, label=MAX_LABEL_CHARACTERS)
    css, js = read("desk.css"), read(*SCRIPTS)
    return st.components.v2.component("desk", html=html, css=css, js=js, isolate_styles=False)
