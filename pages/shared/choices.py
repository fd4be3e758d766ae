"""Choices that live in the address, so that a link is the view. The session takes them along."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar

import pandas as pd
import streamlit as st

from sufo_core.analyses.items import usual_labels
from sufo_core.errors import SufoError
from sufo_core.hashing import digest
from sufo_core.plotting.style import MOST_LABELS
from sufo_core.study import similarity
from sufo_core.study.reader import Run, Study

Option = TypeVar("Option")

VISIBILITY: dict[bool, Literal["visible", "collapsed"]] = {True: "visible", False: "collapsed"}
WIDTHS = {"task": 210, "variant": 110, "model": 170, "seed": 75, "fold": 75}
LETTER_WIDTH, WIDEST = 7, 440  # A drop-down grows to show a long name whole.
# These may be absent, and then stay so: only a fresh visit to a page gets them from the last one.
OPTIONAL = ("layer", "epoch", "pick", "labels")


def hold(**values: object) -> None:
    """Put these in the address. None takes one out."""
    for name, value in values.items():
        if value is None:
            st.query_params.pop(name, None)
        else:
            st.query_params[name] = str(value)


def carry_over() -> None:
    """The menu's links have no parameters, and any other link names its task."""
    remembered = st.session_state.setdefault("choices", {})
    if "task" not in st.query_params:
        hold(**{name: st.query_params.get(name, remembered.get(name)) for name in OPTIONAL})
    remembered.update({name: st.query_params.get(name) for name in OPTIONAL})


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
    width = max(width, min(LETTER_WIDTH * len(describe(chosen)) + 55, WIDEST))
    st.selectbox(
        title,
        options,
        format_func=describe,
        width=width,
        label_visibility=VISIBILITY[show_title],
        **binding,
    )
    return chosen


def switch(title: str, name: str, options: Sequence[str], *, show_title: bool = True) -> str:
    """A row of buttons whose value is the URL's parameter `name`."""
    chosen, binding = _bind(name, options, options[0])
    st.segmented_control(
        title, options, required=True, label_visibility=VISIBILITY[show_title], **binding
    )
    return chosen


def slide(title: str, name: str, options: Sequence[float], default: float) -> float:
    """A slider whose value is the URL's parameter `name`."""
    chosen, binding = _bind(name, options, default)
    st.select_slider(title, options, format_func="{:g}".format, width=130, **binding)
    return chosen


def choose_labels(study: Study, task: str) -> tuple[str, ...]:
    """Those to tell apart, where there are too many for a chart. The address has their numbers."""
    names = study.label_names(task)
    if len(names) <= MOST_LABELS:
        return tuple(names)
    wanted = st.query_params.get("labels", "").split("-")
    chosen = [names[int(at)] for at in dict.fromkeys(wanted) if at in map(str, range(len(names)))]
    st.session_state["choice-labels"] = chosen = chosen[:MOST_LABELS] or [
        *usual_labels(study, task)
    ]

    def follow() -> None:
        hold(
            labels="-".join(str(names.index(one)) for one in st.session_state["choice-labels"])
            or None
        )

    title = f"Labels to compare: up to {MOST_LABELS} of {len(names)}"
    st.multiselect(title, names, key="choice-labels", max_selections=MOST_LABELS, on_change=follow)
    return tuple(chosen)


def choose_row(table: pd.DataFrame, keys: list[str], height: int) -> int:
    """The position of the chosen row of a list of reports, whose `keys` stand for them."""
    widget, wanted = f"list-{digest(keys)}", st.query_params.get("row")
    chosen = keys.index(wanted) if wanted in keys else 0

    def follow() -> None:
        hold(row=keys[(st.session_state[widget]["selection"]["rows"] or [0])[0]])

    if st.session_state.get(widget, {}).get("selection", {}).get("rows") != [chosen]:
        st.session_state[widget] = {"selection": {"rows": [chosen]}}
    st.dataframe(
        table,
        key=widget,
        hide_index=True,
        height=height,
        on_select=follow,
        selection_mode="single-row-required",
    )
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
        hold(**{name: st.session_state[key]}, report=None, row=None, box=None)
        if name == "task":
            hold(labels=None, pick=None)
        if then:
            then()

    st.session_state[key] = chosen
    return chosen, {"key": key, "on_change": follow}
