"""What a reviewer is given to read: the queue, or a blind shuffle of it, and then any audit."""

import math

import pandas as pd

from sufo_core.hashing import digest
from sufo_core.queue.entries import task_order
from sufo_core.review.audits import task_audit
from sufo_core.study.batch_view import BatchView
from sufo_core.study.flags import flagged_reports
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study

CONTROL, AUDIT = "control", "audit"
AT_RANDOM = "Drawn at random, to count the wrong labels that are left"


def reading_list(study: Study, task: str) -> pd.DataFrame:
    """By report id. It is the same for all, and no verdict changes it."""
    if isinstance(study, BatchView):
        return study.reading_list(task)
    audit = task_audit(study, task)
    return _with_audit(study, task, tuple(audit.sample if audit else ()))


@per_study
def _with_audit(study: Study, task: str, sample: tuple[str, ...]) -> pd.DataFrame:
    listed, labels = _listed(study, task), study.labels(task)
    drawn = [one for one in sample if one in labels and one not in listed.index]
    if not drawn:
        return listed
    return pd.concat([listed, _unflagged(study, task, drawn, AUDIT).assign(reason=AT_RANDOM)])


@per_study
def _listed(study: Study, task: str) -> pd.DataFrame:
    """A blind study's order and controls follow from the ids."""
    order, settings = task_order(study, task), study.settings.review
    outliers = flagged_reports(study, task).values() if settings.outliers else []
    entries = order[order["rank"].notna() | order.index.isin(set().union(*outliers))]
    if not settings.blind:
        return entries
    others = study.labels(task).keys() - set(entries.index)
    controls = sorted(others, key=lambda one: digest(CONTROL, task, one))
    controls = controls[: math.ceil(settings.controls * len(entries))]
    mixed = pd.concat([entries, _unflagged(study, task, controls, CONTROL)])
    return mixed.loc[sorted(mixed.index, key=lambda one: digest("order", task, one))]


def _unflagged(study: Study, task: str, ids: list[str], status: str) -> pd.DataFrame:
    words = dict.fromkeys(["suggested_label", "reason", "hint", "flagged_by"], "")
    labels = study.labels(task)
    table = pd.DataFrame({"report_id": ids, "label": [labels[one] for one in ids]}, dtype="str")
    table = table.assign(task=task, rank=None, status=status, flagged_runs=0, **words)
    return table.astype({"rank": "Int64"}).set_index("report_id")
