"""The queue: each task's outliers and misplaced reports, once each, in the order to read them."""

import math
from functools import lru_cache

import pandas as pd

from sufo_core.hashing import digest
from sufo_core.study.reader import Study

COLUMNS = [
    *("task", "rank", "report_id", "label", "suggested_label", "reason"),
    *("status", "flagged_by", "flagged_runs"),
]
REASONS = {
    "misplaced": "Reads like reports with another label",
    "outlier": "Reads unlike the other reports",
    "unlearned": "The models did not learn this label",
}
CONTROL = "control"


def queue(study: Study) -> pd.DataFrame:
    """The reports to review for each task, in order."""
    return pd.concat([task_queue(study, task) for task in study.settings.tasks], ignore_index=True)


@lru_cache(maxsize=64)
def task_queue(study: Study, task: str) -> pd.DataFrame:
    """Lowest early margin first; last, reports flagged only because their label is unlearned."""
    runs = study.only(task).runs(learned_only=True)
    if not runs:
        return pd.DataFrame(columns=COLUMNS)
    placed = pd.concat(
        run.placed.assign(
            model=run.id.model,
            learned=run.placed["label"].isin([box.label for box in run.rectangles]),
        )
        for run in runs
    )
    flags = placed[placed["status"] != "inside"]
    entries = flags.groupby("report_id").agg(
        label=("label", "first"), learned=("learned", "any"), flagged_runs=("status", "size")
    )
    models = flags.drop_duplicates(["report_id", "model"]).groupby("report_id")["model"]
    entries["flagged_by"] = models.agg("; ".join)
    entries["status"] = _commonest(flags, "status")
    entries["reason"] = entries["status"].where(entries["learned"], "unlearned").map(REASONS)
    predicted = _commonest(flags, "predicted")
    entries["suggested_label"] = predicted.where(predicted != entries["label"], "")
    entries["margin"] = placed.groupby("report_id")["margin"].mean()
    entries = entries.sort_values(["learned", "margin"], ascending=[False, True], kind="stable")
    return entries.reset_index().assign(task=task, rank=range(1, len(entries) + 1))[COLUMNS]


@lru_cache(maxsize=64)
def reading_list(study: Study, task: str) -> pd.DataFrame:
    """What a reviewer is given, by report id: the queue or, blind, it and controls shuffled.

    Order and controls follow from the ids, so they are the same for all and outlast reruns.
    """
    entries, settings = task_queue(study, task).set_index("report_id"), study.settings.review
    if not settings.blind:
        return entries
    labels = study.labels(task)
    unflagged = sorted(
        labels.keys() - set(entries.index), key=lambda one: digest(CONTROL, task, one)
    )
    controls = unflagged[: math.ceil(settings.controls * len(entries))]
    order = sorted([*entries.index, *controls], key=lambda one: digest("order", task, one))
    mixed = entries.astype({"rank": "Int64", "flagged_runs": "Int64"}).reindex(order)
    words = dict.fromkeys(["suggested_label", "reason", "flagged_by"], "")
    filled = mixed.fillna(words | {"task": task, "status": CONTROL, "flagged_runs": 0})
    return filled.assign(label=[labels[one] for one in order])


def _commonest(flags: pd.DataFrame, column: str) -> pd.Series:
    counts = flags.groupby(["report_id", column]).size().reset_index(name="runs")
    ranked = counts.sort_values("runs", ascending=False, kind="stable")
    return ranked.drop_duplicates("report_id").set_index("report_id")[column].sort_index()
