"""A study's events, under the names that its tasks, reports and labels now have."""

from dataclasses import replace
from functools import reduce

from sufo_core.review.event import Event
from sufo_core.review.store import VerdictStore
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study
from sufo_core.study.renames import Renames, read_renames


def study_events(study: Study) -> list[Event]:
    """Oldest first. Not to be changed."""
    return followed(study, VerdictStore(study.folder).events())


def followed(study: Study, stored: list[Event]) -> list[Event]:
    if not study.manifest.revision:
        return stored
    known = _known(study)
    for event in stored:
        if event.event_id not in known:
            known[event.event_id] = reduce(follow, _steps(study)[event.revision :], event)
    return [known[event.event_id] for event in stored]


def follow(event: Event, renames: Renames) -> Event:
    labels = renames.labels.get(event.task, {})

    def now(label: str | None) -> str | None:
        return label and labels.get(label, label)

    return replace(
        event,
        task=renames.tasks.get(event.task, event.task),
        report_id=renames.reports.get(event.report_id, event.report_id),
        shown_label=labels.get(event.shown_label, event.shown_label),
        shown_prediction=now(event.shown_prediction),
        corrected_label=now(event.corrected_label),
    )


@per_study
def _steps(study: Study) -> list[Renames]:
    return [read_renames(study.folder, revision) for revision in range(study.manifest.revision)]


@per_study
def _known(study: Study) -> dict[str, Event]:
    """By event id, filled as events come: each key press asks for them all."""
    return {}
