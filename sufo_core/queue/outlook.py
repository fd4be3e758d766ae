"""What a queue is likely to hold, and what to say where the models are near chance."""

from sufo_core.queue.entries import task_queue
from sufo_core.queue.evidence import task_evidence
from sufo_core.study.reader import Study

NEAR_CHANCE = (
    "the models do little better than guessing, so they call no label wrong. Check that the text "
    "states this finding, and that the labels stand in the right rows. Then try focus terms, more "
    "reports, or merging rare labels. A random audit counts wrong labels without any model."
)


def is_near_chance(study: Study, task: str) -> bool:
    found = task_evidence(study, task)
    return found is not None and found.is_near_chance


def expected_errors(study: Study, task: str) -> float | None:
    """How many labels of the whole queue are probably wrong. None where no model can tell."""
    found = task_evidence(study, task)
    if found is None or found.is_near_chance:
        return None
    return float(found.table["suspicion"][task_queue(study, task)["report_id"]].sum())


def queue_notices(study: Study, *, only_near_chance: bool = False) -> list[str]:
    """For the researcher, a paragraph on each labelled task's queue."""
    notices = []
    for task in study.settings.tasks:
        if is_near_chance(study, task):
            notices.append(f"Task {task}: {NEAR_CHANCE}")
        elif not only_near_chance and (expected := expected_errors(study, task)) is not None:
            notices.append(
                f"Task {task}: {len(task_queue(study, task))} of {len(study.labels(task))} reports "
                f"are queued. About {expected:.0f} of them probably have a wrong label."
            )
    return notices
