"""What is shown beside a report to speed its review. A blind review is shown none of it."""

from dataclasses import dataclass

from sufo_core.queue.evidence import stored_evidence
from sufo_core.reading.focus import Focus
from sufo_core.reading.passages import model_input
from sufo_core.review.reading_list import reading_list
from sufo_core.review.session import Review

SNIPPET_CHARACTERS = 400


@dataclass(frozen=True)
class Similar:
    report_id: str
    label: str
    snippet: str


def similar_reports(review: Review, report_id: str) -> list[Similar]:
    """The most alike in what the models read, with that text."""
    study, task = review.study, review.task
    evidence = stored_evidence(study, task)
    if review.is_blind or evidence is None:
        return []
    ids, found = evidence["report_id"], []
    for other in ids.iloc[evidence["similar"].iloc[int((ids == report_id).argmax())]]:
        text = str(study.reports.at[other, "text"])
        (snippet,) = model_input(text, study.passages(task, other) or [(0, len(text))])
        found.append(Similar(other, study.labels(task)[other], snippet[:SNIPPET_CHARACTERS]))
    return found


def unread(review: Review, report_id: str) -> str:
    """A sentence on the relevant text that did not fit what the models read, if there is any."""
    study, task = review.study, review.task
    read, text = study.passages(task, report_id), str(study.reports.at[report_id, "text"])
    if review.is_blind or not read:
        return ""
    # Learned phrases are too many for the models to read every one.
    hits = set(Focus(study.focus(task).terms).hits(text))
    if missed := sum(not any(low <= start < high for low, high in read) for start, _ in hits):
        return f"The models did not read {missed} of the {len(hits)} marked places."
    is_from_the_start = len(read) == 1 and not text[: read[0][0]].strip()
    if is_from_the_start and not hits and text[read[0][1] :].strip():
        return "The models read only the start of this report."
    return ""


def other_flagged_tasks(review: Review, report_id: str) -> list[str]:
    """Those in whose queues the report still waits for this reviewer."""
    if review.is_blind or review.kind != "verdict":
        return []
    return [
        task
        for task in review.study.settings.tasks
        if task != review.task
        and report_id in reading_list(review.study, task).index
        and report_id not in Review(review.study, task, review.reviewer).verdicts
    ]
