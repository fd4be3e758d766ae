"""Whether sign-in is needed, and who the visitor is."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from sufo_core.access import Person, SignIn, SignOuts, is_loopback, read_sign_in_files
from sufo_core.errors import SufoError
from sufo_core.launch import LEAD_VARIABLE, served_study
from sufo_core.study.reader import Study

REFUSAL = "SUFO shows patients' text and has no sign-in set up, so it serves only this computer."


@cache
def needs_sign_in() -> bool:
    """Settled at the start, so that a file that goes missing locks the doors, not opens them."""
    if st.secrets.load_if_toml_exists():
        return "auth" in st.secrets or "people" in st.secrets
    # Streamlit treats a file that it cannot parse as none.
    return bool(_sign_in_files())


@cache
def _sign_in_files() -> list[Path]:
    return [Path(path) for path in st.get_option("secrets.files") if Path(path).exists()]


def sign_in() -> SignIn:
    """Read at each use: Streamlit's own copy stops following a file that was once missing."""
    return read_sign_in_files(*_sign_in_files())


@cache
def _sign_outs() -> SignOuts:
    return SignOuts(served_study())


def require_safe_start() -> None:
    if needs_sign_in():
        try:
            sign_in()
        except SufoError as error:
            raise SystemExit(f"{error} See {', '.join(map(str, _sign_in_files()))}") from None
    elif not is_loopback(st.get_option("server.address")):
        raise SystemExit(f"{REFUSAL} Leave server.address at 127.0.0.1.")


def person(claims: Mapping[str, Any]) -> Person | None:
    """None for a visitor who has to sign in. Raises SufoError for one who is not on the list."""
    settings = sign_in()
    return (
        None if _sign_outs().has_ended(settings.name(claims), claims) else settings.person(claims)
    )


def sign_out(claims: Mapping[str, Any]) -> None:
    if claims.get("is_logged_in"):
        _sign_outs().add(sign_in().name(claims), claims)


def signed_in() -> Person:
    """Raises SufoError, unless the visitor is on the list at this moment."""
    if (visitor := person(st.user.to_dict())) is None:
        raise SufoError("Your sign-in has ended.")
    return visitor


def is_lead() -> bool:
    """With no sign-in, whoever sits at this computer."""
    return not needs_sign_in() or signed_in().is_lead


def is_kept_blind(study: Study) -> bool:
    """With no sign-in, a blind study takes the visitor for a reviewer, unless started --lead."""
    lead = is_lead() if needs_sign_in() else os.environ.get(LEAD_VARIABLE) == "1"
    return study.settings.review.blind and not lead
