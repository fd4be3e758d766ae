"""The reviewer's name: the signed-in one, or else one that is asked for and kept in a cookie."""

from urllib.parse import unquote

import streamlit as st

from pages.shared import access, markup
from sufo_core.review.session import MAX_NAME_CHARACTERS, known_reviewers
from sufo_core.study.reader import Study

COOKIE = "sufo_reviewer"


def known_name() -> str:
    if access.needs_sign_in():
        return access.signed_in().name
    remembered = unquote(st.context.cookies.get(COOKIE, ""))[:MAX_NAME_CHARACTERS]
    return str(st.session_state.get("reviewer", remembered)).strip()


def offer_change() -> None:
    if not access.needs_sign_in() and st.button("Change name", type="tertiary"):
        st.session_state["reviewer"] = ""
        st.query_params.from_dict({})  # The next person starts on their own queue.
        st.rerun()


def ask_name(study: Study) -> None:
    with st.container(horizontal_alignment="center"), st.container(width=460, border=True):
        markup.heading("Who is reviewing?", level=1)
        markup.caption("Your verdicts are saved under this name. Give the same one to carry on.")
        known = known_reviewers(study)
        for index, (name, count) in enumerate(known.items()):
            with st.container(horizontal=True, vertical_alignment="center"):
                markup.caption(f"{name}, with {count} verdict(s)")
                st.button("That is me", key=f"known-{index}", on_click=_take, args=[name])
        with st.form("reviewer-name", border=False):
            name = st.text_input("Your name", max_chars=MAX_NAME_CHARACTERS)
            if st.form_submit_button("Start reviewing", type="primary") and name.strip():
                _take(name)
                st.rerun()


def welcome(study: Study, name: str) -> str:
    """For a name that has been used before: it may be a colleague's."""
    count = 0 if access.needs_sign_in() else known_reviewers(study).get(name, 0)
    said = f"You are carrying on as {name}, who has given {count} verdict(s) in this study."
    return f"{said} If that is not you, press Change name." if count else ""


def _take(name: str) -> None:
    st.session_state["reviewer"] = name
    st.session_state.pop("answer", None)
