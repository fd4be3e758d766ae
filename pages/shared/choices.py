"""Choices that survive a reload, in the URL, and a change of page, in the session."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import streamlit as st

from pages.shared import markup
from sufo_core.study.reader import Run, Study

Option = TypeVar("Option")


def choose(
    title: str,
    name: str,
    options: Sequence[Option],
    *,
    width: int = 220,
    describe: Callable[[Option], str] = str,
    show_title: bool = True,
) -> Option:
    """A drop-down whose value is the URL's parameter `name`."""
    key, remembered = f"choice-{name}", st.session_state.setdefault("choices", {})
    wanted = st.query_params.get(name, remembered.get(name))
    chosen = next((option for option in options if str(option) == wanted), options[0])
    remembered[name] = str(chosen)
    if st.query_params.get(name) != str(chosen):
        st.query_params[name] = str(chosen)

    def follow() -> None:
        st.query_params[name] = str(st.session_state[key])
        st.query_params.pop("report", None)

    st.session_state[key] = chosen
    st.selectbox(
        title,
        options,
        key=key,
        format_func=describe,
        on_change=follow,
        width=width,
        label_visibility="visible" if show_title else "collapsed",
    )
    return chosen


def require_runs(study: Study) -> None:
    if not study.runs():
        markup.notice("No run has results yet. They appear here as `sufo run` finishes each.")
        st.stop()


def choose_run(study: Study) -> Run:
    """Task and model, then seed and fold where there is more than one."""
    runs = study.runs()
    for name, width in {"task": 240, "model": 190, "seed": 90, "fold": 90}.items():
        options = list(dict.fromkeys(getattr(run.id, name) for run in runs))
        if len(options) > 1 or name in ("task", "model"):
            chosen = choose(name.capitalize(), name, options, width=width)
            runs = [run for run in runs if getattr(run.id, name) == chosen]
    return runs[0]
