"""The review of a similarity task's worst pairs, counted."""

from collections import Counter

import pandas as pd

from sufo_core.config.categories import OVER, UNDER
from sufo_core.queue.entries import task_queue
from sufo_core.review.summary import study_finals
from sufo_core.study.reader import Study


def error_counts(study: Study) -> pd.DataFrame:
    """The queued pairs of each direction, by their final verdicts so far."""
    decided, rows = study_finals(study), []
    for task, _ in study.scored().parts():
        counts: Counter[tuple[str, str | None]] = Counter()
        queued = task_queue(study, task)
        for report_id, direction in zip(queued["report_id"], queued["status"], strict=True):
            final = decided.get((task, report_id))
            if final and final.deciding and not final.is_stale:
                counts[direction, final.deciding.category] += 1
        rows += [
            (task, direction, (queued["status"] == direction).sum(), code, one.name, counts[key])
            for direction in (OVER, UNDER)
            for code, one in study.settings.categories(task).items()
            if counts[key := (direction, code)] or one.only in ("", direction)
        ]
    columns = ["task", "direction", "queued", "category", "category_name", "pairs"]
    return pd.DataFrame(rows, columns=columns)
