"""The queue: each task's reports that are worth reading, in order, and why."""

import numpy as np
import pandas as pd

from sufo_core.config import categories
from sufo_core.queue import ranking
from sufo_core.queue.evidence import task_evidence
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study
from sufo_core.study.similarity import ensemble_errors
from sufo_core.tasks import CLASSIFICATION, SIMILARITY

COLUMNS = [
    *("task", "rank", "report_id", "label", "suggested_label", "reason", "hint"),
    *("status", "flagged_by", "flagged_runs"),
]
WORST_PAIRS = 100
INSIDE = "inside"
NOT_FLAGGED = "Not flagged by any model"
# By cause: why the report is shown, and the category that is hinted at. Only two signs tell their
# category reliably on real reports.
REASONS = {
    "copy": ("A report with the same text has another label", ""),
    "wrong": ("Reads like reports with another label", categories.WRONG_LABEL),
    "silence": ("No passage clearly gives the answer", categories.NOT_REPORTED),
    "conflict": ("Two passages seem to disagree", ""),
    "doubt": ("The models are unsure of the label", ""),
    "distance": ("Reads unlike the other reports with its label", ""),
    "none": (NOT_FLAGGED, ""),
    categories.OVER: ("The models find these two more alike than was recorded", ""),
    categories.UNDER: ("The models find these two less alike than was recorded", ""),
}


def queue(study: Study) -> pd.DataFrame:
    """The reports to review for each task, in order."""
    return pd.concat([task_queue(study, task) for task in study.settings.tasks], ignore_index=True)


@per_study
def task_queue(study: Study, task: str) -> pd.DataFrame:
    order = task_order(study, task)
    return order[order["rank"].notna()].reset_index().astype({"rank": int})[COLUMNS]


@per_study
def task_order(study: Study, task: str) -> pd.DataFrame:
    """By report id: the queue, and then the reports beyond its end, which have no rank."""
    entries = {CLASSIFICATION: _suspects, SIMILARITY: _worst_pairs}[study.kind(task)](study, task)
    if entries is None:
        return pd.DataFrame(columns=COLUMNS).set_index("report_id")
    labels = study.labels(task)
    entries = entries.assign(
        task=task,
        rank=entries["is_queued"].cumsum().astype("Int64").where(entries["is_queued"]),
        label=[labels[report_id] for report_id in entries.index],
        reason=[REASONS[cause][0] for cause in entries["cause"]],
        hint=[REASONS[cause][1] for cause in entries["cause"]],
    )
    return entries.reset_index()[COLUMNS].set_index("report_id")


def _suspects(study: Study, task: str) -> pd.DataFrame | None:
    if (found := task_evidence(study, task)) is None:
        return None
    table, flags = found.table, _rectangle_flags(study, task)
    queued = ranking.queued(table, is_near_chance=found.is_near_chance)
    table = table.loc[queued.append(table.index).unique()]
    is_queued = table.index.isin(queued)
    causes: dict[str, object] = {
        "copy": table["copy"] > 0,
        "wrong": table["suggested_label"] != "",
        "silence": table["silence"] > 0,
        "conflict": table["conflict"] > 0,
        "doubt": is_queued,
        "distance": table.index.isin(flags.index),
    }
    cause = pd.DataFrame(causes | {"none": True}, table.index).idxmax(axis=1)
    unflagged = {"status": INSIDE, "flagged_by": "", "flagged_runs": 0}
    entries = table.assign(cause=cause, is_queued=is_queued).join(flags).fillna(unflagged)
    return entries.astype({"flagged_runs": int})


def _rectangle_flags(study: Study, task: str) -> pd.DataFrame:
    """By report id: the status that most runs give it, their models and their number."""
    statuses: dict[str, list[tuple[str, str]]] = {}
    for run in study.only(task).runs(learned_only=True):
        outside = run.placed[run.placed["status"] != INSIDE]
        for report_id, status in zip(outside["report_id"].tolist(), outside["status"], strict=True):
            statuses.setdefault(report_id, []).append((run.id.model, status))
    rows = []
    for report_id, flags in statuses.items():
        models, given = zip(*flags, strict=True)
        commonest = max(sorted(set(given)), key=given.count)
        rows.append((report_id, commonest, "; ".join(dict.fromkeys(models)), len(flags)))
    columns = ["report_id", "status", "flagged_by", "flagged_runs"]
    return pd.DataFrame(rows, columns=columns).set_index("report_id")


def _worst_pairs(study: Study, task: str) -> pd.DataFrame | None:
    errors = ensemble_errors(study, task)
    if errors is None:
        return None
    worst = errors[errors["loss"] > 0].sort_values("loss", ascending=False, kind="stable")
    return worst.assign(
        is_queued=np.arange(len(worst)) < WORST_PAIRS,
        cause=worst["direction"],
        status=worst["direction"],
        suggested_label=worst["predicted"].map("{:.3g}".format),
        flagged_by="",
        flagged_runs=0,
    )
