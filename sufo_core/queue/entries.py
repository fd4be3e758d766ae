"""The queue: each task's suspect reports and rectangle outliers, in the order to read them."""

import numpy as np
import pandas as pd

from sufo_core.config import categories
from sufo_core.queue.evidence import task_evidence
from sufo_core.queue.ranking import WRONG
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study
from sufo_core.study.similarity import ensemble_errors

COLUMNS = [
    *("task", "rank", "report_id", "label", "suggested_label", "reason", "hint"),
    *("status", "flagged_by", "flagged_runs"),
]
MIN_SUSPICION = 0.2
WORST_PAIRS = 100
INSIDE = "inside"
# By cause: why the report is queued, and the category that is hinted at.
REASONS = {
    WRONG: ("Reads like reports with another label", categories.WRONG_LABEL),
    "copy": ("A report with the same text has another label", categories.WRONG_LABEL),
    "conflict": ("Two passages seem to disagree", categories.INCONSISTENT),
    "findings": ("Seems to give several findings", categories.MULTIPLE_SOURCES),
    "silence": ("No passage clearly gives the answer", categories.NOT_REPORTED),
    "rarity": ("The finding is worded unusually", categories.BOUNDARY),
    "doubt": ("The models are unsure of the label", ""),
    "distance": ("Reads unlike the other reports with its label", ""),
    categories.OVER: ("The models find these two more alike than was recorded", ""),
    categories.UNDER: ("The models find these two less alike than was recorded", ""),
}
# A sign that plays this part explains a doubt of the label; where the models are sure, twice it.
TELLING_PART, SURE = 0.17, 0.9


def queue(study: Study) -> pd.DataFrame:
    """The reports to review for each task, in order."""
    return pd.concat([task_queue(study, task) for task in study.settings.tasks], ignore_index=True)


@per_study
def task_queue(study: Study, task: str) -> pd.DataFrame:
    entries = (_worst_pairs if study.is_scored(task) else _suspects)(study, task)
    if entries is None:
        return pd.DataFrame(columns=COLUMNS)
    return entries.reset_index().assign(
        task=task,
        rank=range(1, len(entries) + 1),
        label=[study.labels(task)[report_id] for report_id in entries.index],
        reason=[REASONS[cause][0] for cause in entries["cause"]],
        hint=[REASONS[cause][1] for cause in entries["cause"]],
    )[COLUMNS]


def _suspects(study: Study, task: str) -> pd.DataFrame | None:
    ranked = task_evidence(study, task)
    if ranked.empty:
        return None
    flags = _rectangle_flags(study, task)
    entries = ranked[(ranked["suspicion"] >= MIN_SUSPICION) | ranked.index.isin(flags.index)]
    differs = entries["likeliest_label"] != entries["label"]
    signs = entries[["copy", "conflict", "findings", "silence"]]
    strongest = signs.max(axis=1)
    cause = np.select(
        [
            strongest >= np.where(entries[WRONG] > SURE, 2, 1) * TELLING_PART,
            differs,
            entries["rarity"] >= TELLING_PART / 2,
            entries.index.isin(flags.index),
        ],
        [signs.idxmax(axis=1), WRONG, "rarity", "distance"],
        "doubt",
    )
    # With nothing to go on, a model's guess is no suggestion.
    suggested = entries["likeliest_label"].where(differs & (cause != "silence"), "")
    cause = np.where((cause == "conflict") & entries["is_one_statement"], "findings", cause)
    unflagged = {"status": INSIDE, "flagged_by": "", "flagged_runs": 0}
    found = entries.assign(cause=cause, suggested_label=suggested).join(flags).fillna(unflagged)
    return found.astype({"flagged_runs": int})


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
    worst = errors[errors["loss"] > 0].nlargest(WORST_PAIRS, "loss")
    return worst.assign(
        cause=worst["direction"],
        status=worst["direction"],
        suggested_label=worst["predicted"].map("{:.3g}".format),
        flagged_by="",
        flagged_runs=0,
    )
