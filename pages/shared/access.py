"""Whether sign-in is needed, and who the visitor is."""

import os
from functools import cache
from pathlib import Path

import streamlit as st

from sufo_core.access import Person, SignIn, is_loopback, read_sign_in
from sufo_core.errors import SufoError
from sufo_core.launch import LEAD_VARIABLE
from sufo_core.study.reader import Study

REFUSAL = "SUFO shows patients' text and has no sign-in set up, so it serves only this computer."


@cache
def needs_sign_in() -> bool:
    """Settled at the start, so that a file that goes missing locks the doors, not opens them."""
    if st.secrets.load_if_toml_exists():
        return "auth" in st.secrets or "people" in st.secrets
    # Streamlit treats a file that it cannot parse as none.
    return bool(_sign_in_files())


def _sign_in_files() -> list[str]:
    return [path for path in st.get_option("secrets.files") if Path(path).exists()]


def sign_in() -> SignIn:
    """As the file stands now: Streamlit rereads it, so the list of people needs no restart."""
    if not st.secrets.load_if_toml_exists():
        raise SufoError("The sign-in file is missing, or is not valid TOML.")
    return read_sign_in(st.secrets.to_dict())


def require_safe_start() -> None:
    if needs_sign_in():
        try:
            sign_in()
        except SufoError as error:
            raise SystemExit(f"{error} See {', '.join(_sign_in_files())}") from None
    elif not is_loopback(st.get_option("server.address")):
        raise SystemExit(f"{REFUSAL} Leave server.address at 127.0.0.1.")


def signed_in() -> Person:
    """Raises SufoError, unless the visitor is on the list at this moment."""
    person = sign_in().person(st.user.to_dict())
    if person is None:
        raise SufoError("Your sign-in has run out.")
    return person


def is_lead() -> bool:
    """With no sign-in, whoever sits at this computer."""
    return not needs_sign_in() or signed_in().is_lead


def is_kept_blind(study: Study) -> bool:
    """With no sign-in, a blind study takes the visitor for a reviewer, unless started --lead."""
    lead = is_lead() if needs_sign_in() else os.environ.get(LEAD_VARIABLE) == "1"
    return study.settings.review.blind and not lead
