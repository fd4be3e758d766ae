"""Which reports a reviewer has asked to go through."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass

from sufo_core.review import learned_order
from sufo_core.review.session import Review
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study
from sufo_core.tasks import CLASSIFICATION

TO_DO, SKIPPED, JUDGED, CHANGED, QUEUE, BEYOND, ANY = STATUSES = (
    *("to do", "skipped", "reviewed", "changed", "whole queue", "past the queue", "any report"),
)
ANY_MODEL = " any"  # No name starts with a space.


@dataclass(frozen=True)
class Wanted:
    status: str = TO_DO
    model: str = ""  # whose rectangles flagged the report, or ANY_MODEL
    category: str = ""  # of the reviewer's own verdict
    search: str = ""  # part of an id, or words that are all in the text


def find(review: Review, wanted: Wanted) -> list[str]:
    """Report ids: those of the queue in its order, then the rest. A search ignores the filters."""
    if search := wanted.search.strip():
        matches = _matches(review.study, search)
        every = dict.fromkeys([*review.queue, *review.study.labels(review.task)])
        return sorted((one for one in every if one in matches), key=matches.__getitem__)
    is_by_model = wanted.model and not review.is_blind
    if wanted.status == TO_DO:
        found = learned_order.to_do(review)
        # Outliers are a list of their own, which is not confined to the queue.
        found = found + learned_order.beyond(review) if is_by_model else found
    elif wanted.status == BEYOND:
        found = learned_order.beyond(review)
    elif wanted.status == QUEUE and not is_by_model:
        found = review.queue
    else:
        every = dict.fromkeys([*review.queue, *review.study.labels(review.task)])
        among: dict[str, Container[str]] = {
            SKIPPED: review.skipped,
            JUDGED: review.verdicts,
            CHANGED: review.stale,
            QUEUE: every,
            ANY: every,
        }
        found = [one for one in every if one in among[wanted.status]]
    if is_by_model:
        flagged = _flagged_by(review.study, review.task, wanted.model)
        found = [one for one in found if one in flagged]
    if wanted.category:
        found = [
            one for one in found if (e := review.earlier(one)) and e.category == wanted.category
        ]
    return found


def matches_elsewhere(study: Study, task: str, search: str) -> Counter[str]:
    """The matches that `task` leaves out, by the first task that has them; "" for none."""
    outside = _matches(study, search.strip()).keys() - study.labels(task).keys()
    tasks = study.settings.tasks
    return Counter(next((own for own in tasks if one in study.labels(own)), "") for one in outside)


@per_study
def _flagged_by(study: Study, task: str, model: str) -> set[str]:
    runs = (
        run
        for run in study.of_kind(CLASSIFICATION).only(task).runs(learned_only=True)
        if model in (run.id.model, ANY_MODEL)
    )
    return {one for run in runs for one in run.placed.query("status != 'inside'")["report_id"]}


@per_study
def _matches(study: Study, search: str) -> dict[str, int]:
    """By report id: 0 for that very id, 1 for part of one, 2 for the text."""
    texts, ids = study.reports["text"], study.reports.index
    for word in search.split():
        texts = texts[texts.str.contains(word, case=False, regex=False)]
    in_id = ids[ids.str.contains(search, case=False, regex=False)]
    return dict.fromkeys(texts.index, 2) | {one: int(len(one) != len(search)) for one in in_id}
