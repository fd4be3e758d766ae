"""The annotated outlier table and the review's history, with what else is asked for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sufo_core.errors import SufoError
from sufo_core.queue.entries import COLUMNS, task_order
from sufo_core.review import summary
from sufo_core.review.history import study_events
from sufo_core.review.reading_list import reading_list
from sufo_core.review.summary import KEY
from sufo_core.review.verdicts import in_force, is_current, standing
from sufo_core.study.reader import Study

COUNTS = ["rank", "flagged_runs"]
UNBLINDING = [
    *(name for name in COLUMNS if name not in (*KEY, "label")),
    *("shown_prediction", "shown_reason", "shown_hint", "listed_as"),
]


@dataclass(frozen=True)
class Contents:
    history: bool = False
    text: bool = False
    notes: bool = False
    columns: tuple[str, ...] = ()  # of the user's table


def export_table(study: Study, contents: Contents) -> pd.DataFrame:
    table = summary.events(study, notes=True) if contents.history else _annotated(study)
    table = table if contents.notes else table.drop(columns="note")
    return with_report_columns(table, study.reports["text"], study.kept(), contents)


def with_report_columns(
    table: pd.DataFrame, texts: pd.Series, kept: pd.DataFrame, contents: Contents
) -> pd.DataFrame:
    """With the text and the user's own columns, by report id, as far as they are asked for."""
    for name in set(contents.columns) - set(kept.columns):
        raise SufoError(
            f"The study does not hold the column {name!r}. Add it to `keep` under [data] in the "
            "study file, and run `sufo run` again, which trains nothing."
        )
    if contents.text:
        table["text"] = table["report_id"].map(texts).fillna("")
    for name in dict.fromkeys(contents.columns):
        title = f"{name} (your table)" if name in table else name
        table[title] = table["report_id"].map(kept[name]).fillna("")
    return table


def with_unjudged_hidden(study: Study, table: pd.DataFrame, viewer: str) -> pd.DataFrame:
    """Without the answers on reports that the viewer has given no verdict on.

    In a blind study, also without all that tells whether such a report was flagged.
    """
    judged = {
        (event.task, event.report_id)
        for event in standing(study_events(study))
        if event.kind == "verdict" and event.who == viewer.casefold() and is_current(study, event)
    }
    unjudged = [key not in judged for key in zip(table["task"], table["report_id"], strict=True)]
    answers = table.columns.intersection(
        [*summary.ANSWER_COLUMNS, "answers", "previous_answer", "note"]
    )
    hidden = table.copy()
    hidden.loc[unjudged, answers] = ""
    hidden.loc[(table["category_name"] != "") & np.array(unjudged, bool), "category_name"] = (
        "(hidden)"
    )
    if not study.settings.review.blind:
        return hidden
    telling = table.columns.intersection(UNBLINDING)
    hidden[telling] = hidden[telling].astype("str").fillna("")
    hidden.loc[unjudged, telling] = ""
    return hidden.sort_values(KEY, kind="stable", ignore_index=True) if "rank" in table else hidden


def _annotated(study: Study) -> pd.DataFrame:
    """A row for each report that is queued, judged or skipped, with its final verdict."""
    skips = {
        (event.task, event.report_id): event.note
        for event in in_force(study_events(study))
        if event.kind == "skip" and is_current(study, event)
    }
    skipped = pd.DataFrame(
        [(*key, "skipped", note) for key, note in skips.items()],
        columns=[*KEY, "review", "note"],
        dtype="str",
    )
    decided = pd.concat([summary.final_verdicts(study, notes=True), skipped]).drop_duplicates(KEY)
    lists = (
        _entries(study, task, decided["report_id"][decided["task"] == task])
        for task in study.settings.tasks
    )
    entries = pd.concat(lists).astype(
        dict.fromkeys(COLUMNS, "str") | dict.fromkeys(COUNTS, "Int64")
    )
    table = entries.merge(decided, on=KEY, how="outer").fillna({"review": "unseen"})
    table["label"] = [
        study.labels(task).get(report_id, "") if task in study.settings.tasks else ""
        for task, report_id in table[KEY].to_numpy()
    ]
    table = table.fillna(dict.fromkeys(table.columns.difference(COUNTS), ""))
    position = table["task"].map({task: place for place, task in enumerate(study.settings.tasks)})
    ordered = table.assign(position=position).sort_values(["position", "rank", *KEY])
    return ordered.drop(columns="position").reset_index(drop=True)


def _entries(study: Study, task: str, decided: pd.Series) -> pd.DataFrame:
    """Those of the reading list, and of the outliers and others that were reviewed beyond it."""
    listed, order = reading_list(study, task), task_order(study, task)
    beyond = order[order.index.isin(decided) & ~order.index.isin(listed.index)]
    return pd.concat([listed, beyond]).reset_index()[COLUMNS]
