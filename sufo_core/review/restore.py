"""Brings verdicts back from backups. It only ever adds events, and deletes no file."""

import heapq
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from sufo_core.errors import SufoError
from sufo_core.review import database
from sufo_core.review.backups import back_up, backups
from sufo_core.review.event import Event
from sufo_core.review.store import VerdictStore


def restore_verdicts(folder: Path, backup: Path | None) -> int:
    """Join what the verdict file still gives with what the backups hold; returns the count."""
    store = VerdictStore(folder)
    with store.locked():
        current = _events_if_readable(store.path)
        sources = [backup] if backup else [own.path for own in reversed(backups(folder))]
        saved = [events for events in map(_events_if_readable, sources) if events is not None]
        if not saved:
            raise SufoError(f"There is no readable backup at {backup or folder / 'backups'}.")
        events = current or []
        for more in saved:
            known = {event.event_id for event in events}
            lacking = [event for event in more if event.event_id not in known]
            events = list(heapq.merge(events, lacking, key=lambda event: event.time))
        if events != current:
            with database.new_file(store.path, events):
                _set_aside(store.path)
            back_up(store.path, len(events))
    return len(events)


def copy_verdicts(source: Path, folder: Path) -> None:
    """Start a new study's store with the whole history of another's."""
    events, path = VerdictStore(source).events(), VerdictStore(folder).path
    with database.new_file(path, events):
        pass
    back_up(path, len(events))


def _events_if_readable(path: Path) -> list[Event] | None:
    if path.is_file():
        with suppress(database.UnreadableError), database.connect(path) as opened:
            return opened.read()
    return None


def _set_aside(path: Path) -> None:
    aside = path.with_name(f"replaced-{datetime.now(UTC):%Y-%m-%dT%H%M%S%f}.duckdb")
    for old, new in ((database.log_of(path), database.log_of(aside)), (path, aside)):
        if old.exists():
            old.rename(new)
