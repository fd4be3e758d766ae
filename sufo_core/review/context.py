"""What is shown beside a report to speed its review. A blind review is shown none of it."""

from dataclasses import dataclass

from sufo_core.reading.passages import model_input
from sufo_core.review.reading_list import reading_list
from sufo_core.review.session import Review

RECENT = 20
FEWEST_FOR_YIELD = 5
SNIPPET_CHARACTERS = 400


@dataclass(frozen=True)
class Similar:
    report_id: str
    label: str
    snippet: str


@dataclass(frozen=True)
class Yield:
    problems: int
    verdicts: int

    @property
    def has_run_dry(self) -> bool:
        return self.verdicts == RECENT and self.problems <= 1


def similar_reports(review: Review, report_id: str) -> list[Similar]:
    """The most alike in what the models read, with that text."""
    study, task = review.study, review.task
    evidence = study.cheap_evidence(task)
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
    hits = set(study.focus(task).hits(text))
    if missed := sum(not any(low <= start < high for low, high in read) for start, _ in hits):
        return f"The models did not read {missed} of the {len(hits)} marked places."
    if not hits and text[read[-1][1] :].strip():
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


def recent_yield(review: Review) -> Yield | None:
    """Of the reviewer's last verdicts in the queue. In a shuffled one, it would say nothing."""
    judged = [
        event
        for event in review.verdicts.values()
        if event.hard is not None and event.report_id in review.listed.index
    ]
    recent = sorted(judged, key=lambda event: event.time)[-RECENT:]
    if review.is_blind or review.kind != "verdict" or len(recent) < FEWEST_FOR_YIELD:
        return None
    return Yield(sum(bool(event.hard) for event in recent), len(recent))
