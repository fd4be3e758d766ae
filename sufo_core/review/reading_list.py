"""What a reviewer is given to read: the queue or, in a blind study, it and controls shuffled."""

import math

import pandas as pd

from sufo_core.hashing import digest
from sufo_core.queue.entries import task_queue
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study

CONTROL = "control"


@per_study
def reading_list(study: Study, task: str) -> pd.DataFrame:
    """By report id. Order and controls follow from the ids, so they are the same for all."""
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
    words = dict.fromkeys(["suggested_label", "reason", "hint", "flagged_by"], "")
    filled = mixed.fillna(words | {"task": task, "status": CONTROL, "flagged_runs": 0})
    return filled.assign(label=[labels[one] for one in order])
