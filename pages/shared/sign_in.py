"""The door: what a visitor sees until they have signed in as someone on the list."""

import streamlit as st

from pages.shared import access, markup
from sufo_core.access import NotAllowedError

# Streamlit comes back from signing in at the first page, so the browser keeps the link.
KEEP_LINK = "sessionStorage.setItem('sufo-link', location.pathname + location.search)"
FOLLOW_LINK = """
const link = sessionStorage.getItem('sufo-link');
sessionStorage.removeItem('sufo-link');
if (link && link !== location.pathname + location.search) location.replace(location.origin + link);
"""


def is_admitted() -> bool:
    try:
        return access.person(st.user.to_dict()) is not None
    except NotAllowedError:
        return False


def show_door() -> None:
    """It says nothing of the study, not even its title."""
    with st.container(horizontal_alignment="center"), st.container(width=460, border=True):
        markup.heading("Sign in to SUFO", level=1)
        try:
            access.person(st.user.to_dict())
        except NotAllowedError as error:
            markup.notice(str(error), problem=True)
            st.button("Sign out", on_click=_sign_out)
        else:
            markup.script(KEEP_LINK)
            markup.caption("This study holds patients' reports, and is open to its team alone.")
            st.button("Sign in", type="primary", on_click=st.login)


def show_signed_in() -> None:
    markup.script(FOLLOW_LINK)
    st.button("Sign out", on_click=_sign_out, type="tertiary")


def _sign_out() -> None:
    access.sign_out(st.user.to_dict())
    st.logout()
