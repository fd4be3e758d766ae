"""The review of a similarity task's worst pairs, counted."""

from collections import Counter

import pandas as pd

from sufo_core.config.categories import OVER, UNDER, Category
from sufo_core.queue.entries import task_queue
from sufo_core.review.summary import study_finals
from sufo_core.review.verdicts import UNRESOLVED
from sufo_core.study.reader import Study
from sufo_core.tasks import SIMILARITY

# Listed only where there are any, since it fits neither direction.
DIFFERING = Category(UNRESOLVED, "", "Reviewers differ", "", None, only="neither")


def error_counts(study: Study) -> pd.DataFrame:
    """The queued pairs of each direction, by their final verdicts so far."""
    decided, rows = study_finals(study), []
    for task, _ in study.of_kind(SIMILARITY).parts():
        counts: Counter[tuple[str, str | None]] = Counter()
        queued = task_queue(study, task)
        for report_id, direction in zip(queued["report_id"], queued["status"], strict=True):
            final = decided.get((task, report_id))
            if final and not final.is_stale:
                counts[direction, final.deciding.category if final.deciding else UNRESOLVED] += 1
        rows += [
            (task, direction, (queued["status"] == direction).sum(), code, one.name, counts[key])
            for direction in (OVER, UNDER)
            for code, one in (study.categories(task) | {UNRESOLVED: DIFFERING}).items()
            if counts[key := (direction, code)] or one.only in ("", direction)
        ]
    columns = ["task", "direction", "queued", "category", "category_name", "pairs"]
    return pd.DataFrame(rows, columns=columns)
