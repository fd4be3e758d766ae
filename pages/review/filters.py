"""The controls that say which reports the desk goes through."""

import streamlit as st

from pages.shared.choices import choose
from sufo_core.review import finding
from sufo_core.review.finding import Wanted
from sufo_core.review.session import Review

MAX_SEARCH_CHARACTERS = 200
FILTERS = ("show", "flagged_by", "verdict")


def forget() -> None:
    """Filters last as long as the URL holds them: one left on would hide work unnoticed."""
    for name in FILTERS:
        st.session_state.get("choices", {}).pop(name, None)


def show_filters(review: Review) -> Wanted:
    forget()
    names = {code: category.name for code, category in review.categories.items()}
    status = choose(
        "Show", "show", finding.STATUSES, width=120, show_title=False, describe=str.capitalize
    )
    model = ""
    if not (review.is_blind or review.study.is_scored(review.task)):
        titles = {"": "Any reason", finding.ANY_MODEL: "Outliers only"}
        model = choose(
            "Flagged by",
            "flagged_by",
            [*titles, *review.study.models],
            width=125,
            show_title=False,
            describe=lambda name: titles.get(name, name),
        )
    category = choose(
        "Your verdict",
        "verdict",
        ["", *names],
        width=130,
        show_title=False,
        describe=lambda code: names.get(code, "Any verdict"),
        then=lambda: _widen(st.query_params["verdict"]),
    )
    # Not in the URL: the words may be a patient's name.
    search = st.text_input(
        "Search",
        key="search",
        placeholder="Id or words ( / )",
        label_visibility="collapsed",
        autocomplete="off",
        width=140,
        on_change=lambda: _widen(st.session_state["search"].strip()),
    )
    return Wanted(status, model, category, search[:MAX_SEARCH_CHARACTERS])


def show_only(status: str) -> None:
    st.query_params.from_dict({"task": st.query_params["task"], "show": status})
    st.session_state["search"] = ""


def _widen(sought: str) -> None:
    """Looking for something leaves "to do", where it would seldom be; ceasing to goes back."""
    st.query_params.pop("report", None)
    usual, wide = finding.TO_DO, finding.ANY
    if st.query_params.get("show") == (usual if sought else wide):
        st.query_params["show"] = wide if sought else usual
