"""Choices that survive a reload, in the URL, and a change of page, in the session."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import streamlit as st

from sufo_core.errors import SufoError
from sufo_core.study import similarity
from sufo_core.study.reader import Run, Study

Option = TypeVar("Option")

WIDTHS = {"task": 210, "variant": 110, "model": 150, "seed": 75, "fold": 75}


def choose(
    title: str,
    name: str,
    options: Sequence[Option],
    *,
    width: int = 220,
    describe: Callable[[Option], str] = str,
    show_title: bool = True,
    then: Callable[[], None] | None = None,
) -> Option:
    """A drop-down whose value is the URL's parameter `name`. `then` follows a change."""
    chosen, binding = _bind(name, options, options[0], then)
    st.selectbox(
        title,
        options,
        format_func=describe,
        width=width,
        label_visibility="visible" if show_title else "collapsed",
        **binding,
    )
    return chosen


def switch(title: str, name: str, options: Sequence[str]) -> str:
    """A row of buttons whose value is the URL's parameter `name`."""
    chosen, binding = _bind(name, options, options[0])
    st.segmented_control(title, options, required=True, **binding)
    return chosen


def slide(title: str, name: str, options: Sequence[float], default: float) -> float:
    """A slider whose value is the URL's parameter `name`."""
    chosen, binding = _bind(name, options, default)
    st.select_slider(title, options, format_func="{:g}".format, width=130, **binding)
    return chosen


def choose_part(study: Study, *, answers: bool = False) -> Study:
    """Task, then variant where there is more than one. See `Study.parts` for `answers`."""
    parts = study.parts(answers=answers)
    tasks = list(dict.fromkeys(task for task, _ in parts))
    task = choose("Task", "task", tasks, width=WIDTHS["task"])
    variants = [variant for own, variant in parts if own == task]
    if len(variants) > 1:
        return study.only(task, choose("Variant", "variant", variants, width=WIDTHS["variant"]))
    return study.only(task, variants[0])


def choose_run(study: Study) -> Run:
    """Task and model; and variant, seed and fold where there is more than one."""
    return _narrow(study.runs(), ("task", "variant", "model", "seed", "fold"))


def choose_run_of(runs: list[Run]) -> Run:
    """Among those of one task."""
    return _narrow(runs, ("model", "seed", "fold"))


def choose_tested(study: Study) -> tuple[Study, str]:
    """A similarity task on which a model has been tested."""
    ((task, _),) = (part := choose_part(study, answers=True)).parts(answers=True)
    if similarity.scored(part, task) is None:
        raise SufoError("Scores appear once a model has finished every fold of this task.")
    return part, task


def _narrow(runs: list[Run], names: Sequence[str]) -> Run:
    for name in names:
        options = list(dict.fromkeys(getattr(run.id, name) for run in runs))
        if len(options) > 1 or name in ("task", "model"):
            chosen = choose(name.capitalize(), name, options, width=WIDTHS[name])
            runs = [run for run in runs if getattr(run.id, name) == chosen]
    return runs[0]


def _bind(
    name: str, options: Sequence[Option], default: Option, then: Callable[[], None] | None = None
) -> tuple[Option, dict[str, Any]]:
    """What is chosen, and the arguments that tie a widget to it."""
    key, remembered = f"choice-{name}", st.session_state.setdefault("choices", {})
    wanted = st.query_params.get(name, remembered.get(name))
    chosen = next((option for option in options if str(option) == wanted), default)
    remembered[name] = str(chosen)
    if st.query_params.get(name) != str(chosen):
        st.query_params[name] = str(chosen)

    def follow() -> None:
        st.query_params[name] = str(st.session_state[key])
        st.query_params.pop("report", None)
        if then:
            then()

    st.session_state[key] = chosen
    return chosen, {"key": key, "on_change": follow}
