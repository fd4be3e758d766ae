"""The reviewer's name: the signed-in one, or else one that is asked for and kept in a cookie."""

from urllib.parse import unquote

import streamlit as st

from pages.shared import access, markup
from sufo_core.review.session import MAX_NAME_CHARACTERS

COOKIE = "sufo_reviewer"


def known_name() -> str:
    if access.needs_sign_in():
        return access.signed_in().name
    remembered = unquote(st.context.cookies.get(COOKIE, ""))[:MAX_NAME_CHARACTERS]
    return str(st.session_state.get("reviewer", remembered)).strip()


def offer_change() -> None:
    if not access.needs_sign_in() and st.button("Change name", type="tertiary"):
        st.session_state["reviewer"] = ""
        st.query_params.clear()  # The next person starts on their own queue.
        st.rerun()


def ask_name() -> None:
    with st.container(horizontal_alignment="center"), st.form("reviewer-name", width=460):
        markup.heading("Who is reviewing?", level=1)
        markup.caption("Your verdicts are saved under this name. Give the same one to carry on.")
        name = st.text_input("Your name", max_chars=MAX_NAME_CHARACTERS)
        if st.form_submit_button("Start reviewing", type="primary") and name.strip():
            st.session_state["reviewer"] = name
            st.rerun()
