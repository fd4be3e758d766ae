"""The order of what one reviewer has left, as learned from their own corrections alone."""

import threading
from dataclasses import dataclass, field

from sufo_core.queue.entries import task_order
from sufo_core.queue.evidence import task_evidence
from sufo_core.queue.ranking import least_suspicion
from sufo_core.queue.refit import refit_apart
from sufo_core.review.session import Review
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study

REFIT_EVERY = 5  # corrections

_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Outlook:
    """The reports that a reviewer has not seen, and the wrong labels expected among them."""

    waiting: int  # in their list
    expected: float
    doubtful: int  # past its end, and as suspect as a report in it
    expected_of_doubtful: float


@dataclass
class _Learner:
    least_suspicion: float
    suspicion: dict[str, float]  # in force, by report id
    ready: dict[str, float] = field(default_factory=dict)  # fitted, and not yet in force
    fitted_to: dict[str, str] = field(default_factory=dict)
    fitting: threading.Thread | None = None
    last_event: str | None = None
    kept_first: set[str] = field(default_factory=set)


def to_do(review: Review) -> list[str]:
    """Their unseen reports. Changed ones stay first, and those without a rank last."""
    return _to_do(review, _learner(review))


def beyond(review: Review) -> list[str]:
    """The unseen reports after the queue's end, the most suspect first."""
    return _beyond(review, _learner(review))


def outlook(review: Review) -> Outlook | None:
    """None where no model can tell, or may."""
    if (learner := _learner(review)) is None:
        return None
    waiting = [learner.suspicion[one] for one in review.unseen]
    rest = [learner.suspicion[one] for one in _beyond(review, learner)]
    doubtful = [own for own in rest if own >= learner.least_suspicion]
    return Outlook(len(waiting), sum(waiting), len(doubtful), sum(doubtful))


def _to_do(review: Review, learner: _Learner | None) -> list[str]:
    if learner is None:
        return review.unseen
    ranked = set(review.listed.index[review.listed["rank"].notna()]) - review.stale.keys()
    unseen = review.unseen
    reordered = iter(_in_order([one for one in unseen if one in ranked], learner))
    return [next(reordered) if one in ranked else one for one in unseen]


def _beyond(review: Review, learner: _Learner | None) -> list[str]:
    if review.is_blind or review.kind != "verdict":
        return []
    seen = {*review.queue, *review.verdicts, *review.skipped}
    rest = [one for one in task_order(review.study, review.task).index.tolist() if one not in seen]
    return _in_order(rest, learner) if learner else rest


def _in_order(report_ids: list[str], learner: _Learner) -> list[str]:
    if not learner.kept_first:  # Nothing has been learned yet.
        return report_ids
    return sorted(
        report_ids, key=lambda one: (one not in learner.kept_first, -learner.suspicion[one])
    )


def _learner(review: Review) -> _Learner | None:
    """Starts a refit when one is due, and never waits for it."""
    if review.is_blind or review.kind != "verdict":
        return None
    evidence = task_evidence(review.study, review.task)
    if evidence is None or evidence.is_near_chance:
        return None
    learners, who = _learners(review.study), (review.task, review.reviewer.casefold())
    if who not in learners:
        first = evidence.table["suspicion"]
        by_id = dict(zip(first.index.tolist(), first.tolist(), strict=True))
        learners[who] = _Learner(least_suspicion(first), by_id)
    learner, last_event = learners[who], review.last.event_id if review.last else None

    # Only a decision brings in a new order, and the report that was to come next still does.
    if learner.ready and last_event != learner.last_event:
        learner.kept_first = {*_to_do(review, learner)[:1], *_beyond(review, learner)[:1]}
        learner.suspicion, learner.ready = learner.suspicion | learner.ready, {}
    learner.last_event = last_event

    names = review.study.label_names(review.task)
    corrections = {
        report_id: event.corrected_label
        for report_id, event in review.verdicts.items()
        if event.corrected_label in names
        and event.corrected_label != review.study.labels(review.task)[report_id]
    }
    is_due = len(corrections.items() ^ learner.fitted_to.items()) >= REFIT_EVERY
    if is_due and not (learner.fitting and learner.fitting.is_alive()):

        def fit() -> None:
            with _one_at_a_time:
                learner.ready = refit_apart(review.study.folder, review.task, corrections)

        learner.fitted_to, learner.fitting = corrections, threading.Thread(target=fit, daemon=True)
        learner.fitting.start()
    return learner


@per_study
def _learners(study: Study) -> dict[tuple[str, str], _Learner]:
    """By task and reviewer, for as long as the study stays as it is."""
    return {}
