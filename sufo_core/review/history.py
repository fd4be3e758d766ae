"""A study's events, under the names that its tasks, reports and labels now have."""

from dataclasses import replace
from functools import reduce

from sufo_core.review.event import Event
from sufo_core.review.store import VerdictStore
from sufo_core.study.batch_view import batch_name
from sufo_core.study.cells import renames_since
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study
from sufo_core.study.renames import Renames


def study_events(study: Study) -> list[Event]:
    """Oldest first. Not to be changed."""
    return followed(study, VerdictStore(study.folder).events())


def followed(study: Study, stored: list[Event]) -> list[Event]:
    """Of a batch's view, the events on that batch; of a study, those on its own reports."""
    stored = [event for event in stored if event.batch == batch_name(study)]
    if not study.manifest.revision:
        return stored
    known = _known(study)
    for event in stored:
        if event.event_id not in known:
            known[event.event_id] = reduce(follow, renames_since(study, event.revision), event)
    return [known[event.event_id] for event in stored]


def follow(event: Event, renames: Renames) -> Event:
    labels, ids = renames.labels.get(event.task, {}), {} if event.batch else renames.reports

    def now(label: str | None) -> str | None:
        return label and labels.get(label, label)

    return replace(
        event,
        task=renames.tasks.get(event.task, event.task),
        report_id=ids.get(event.report_id, event.report_id),
        shown_label=labels.get(event.shown_label, event.shown_label),
        shown_prediction=now(event.shown_prediction),
        corrected_label=now(event.corrected_label),
    )


@per_study
def _known(study: Study) -> dict[str, Event]:
    """By event id, filled as events come: each key press asks for them all."""
    return {}
