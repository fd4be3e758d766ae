"""The controls that say which reports the desk goes through."""

import streamlit as st

from pages.shared.choices import choose
from sufo_core.errors import SufoError
from sufo_core.review import finding
from sufo_core.review.finding import Wanted
from sufo_core.review.session import Review
from sufo_core.study.batch_view import batch_name, batch_view
from sufo_core.study.batches import batches
from sufo_core.study.reader import Study

MAX_SEARCH_CHARACTERS = 200
BATCH = "batch"
FILTERS = (BATCH, "show", "flagged_by", "verdict")
HOME = "home"  # in the URL: the task to go back to, after a look at another


def forget() -> None:
    """Filters last as long as the URL holds them: one left on would hide work unnoticed."""
    for name in FILTERS:
        st.session_state.get("choices", {}).pop(name, None)


def choose_batch(study: Study) -> Study:
    """The study itself, or the view of one of its batches of new reports."""
    forget()
    views = {one.folder.name: batch_view(study, one) for one in batches(study.folder).values()}
    known = {"": study} | {key: view for key, view in views.items() if view.settings.tasks}
    if st.query_params.get(BATCH, "") not in known:
        raise SufoError("That batch is not in this study.")
    if len(known) == 1:
        return study
    names = {key: batch_name(own) or "The study's own" for key, own in known.items()}
    return known[choose("Reports", BATCH, list(known), width=150, describe=names.__getitem__)]


def show_filters(review: Review) -> Wanted:
    names = {code: category.name for code, category in review.categories.items()}
    # The order past the queue would tell a blind reviewer what the models think.
    has_models = not (review.is_blind or batch_name(review.study))
    has_order = review.kind == "verdict" and has_models
    statuses = [one for one in finding.STATUSES if has_order or one != finding.BEYOND]
    status = choose("Show", "show", statuses, width=135, describe=str.capitalize)
    model = ""
    if review.study.kind(review.task).has_hard_reports and has_models:
        titles = {"": "Any reason", finding.ANY_MODEL: "Outliers only"}
        model = choose(
            "Flagged by",
            "flagged_by",
            [*titles, *(name for name, own in review.study.models.items() if not own.predictions)],
            width=125,
            describe=lambda name: titles.get(name, name),
        )
    category = choose(
        "Your verdict",
        "verdict",
        ["", *names],
        width=130,
        describe=lambda code: names.get(code, "Any verdict"),
        then=lambda: _widen(st.query_params["verdict"]),
    )
    if st.session_state.pop("ends-search", False):
        st.session_state["search"] = ""
    # Not in the URL: the words may be a patient's name.
    search = st.text_input(
        "Search",
        key="search",
        placeholder="Id or words ( / )",
        autocomplete="off",
        width=140,
        on_change=_leave_report,
    )
    return Wanted(status, model, category, search[:MAX_SEARCH_CHARACTERS])


def show_only(status: str) -> None:
    """On the task that the reviewer has come from, with no other filter and no search."""
    task = st.query_params.get(HOME, st.query_params["task"])
    st.query_params.from_dict({"task": task, "show": status, BATCH: st.query_params.get(BATCH, "")})
    st.session_state["ends-search"] = True


def _leave_report() -> None:
    st.query_params.pop("report", None)


def _widen(sought: str) -> None:
    """Looking for a verdict leaves "to do", where it would seldom be; ceasing to goes back."""
    usual, wide = finding.TO_DO, finding.ANY
    if st.query_params.get("show") == (usual if sought else wide):
        st.query_params["show"] = wide if sought else usual
