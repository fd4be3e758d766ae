"""Brings verdicts back from backups. It only ever adds events, and deletes no file."""

import heapq
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from sufo_core.errors import SufoError
from sufo_core.review import database
from sufo_core.review.backups import back_up, backups, ids_of
from sufo_core.review.event import Event
from sufo_core.review.store import VerdictStore
from sufo_core.study.manifest import lasting_id
from sufo_core.study.reader import Study


@dataclass(frozen=True)
class Restored:
    events: int
    passed_over: list[str]  # a sentence on each backup that was not used


@dataclass(frozen=True)
class _Copy:
    study_id: str | None  # None in a file of version 1
    events: list[Event]


def restore_verdicts(study: Study, backup: Path | None, *, adopt: bool = False) -> Restored:
    """Join what the verdict file still gives with what the backups, or the one given, hold.

    With `adopt`, the given one may be from another study of the same reports.
    """
    store = VerdictStore(study.folder)
    with store.locked():
        current = _read(store.path)
        is_anothers = current and current.study_id not in (None, study.manifest.id)
        current = None if is_anothers else current
        own, passed_over = _own_backups(study, current)
        if backup:
            known = [event for one in filter(None, [current, *own]) for event in one.events]
            own, passed_over = [_given(study, backup, known, adopt=adopt)], []
        elif not (own or is_anothers):
            raise _none_at(study.folder / "backups", passed_over)
        events = current.events if current else []
        for more in own:
            held = ids_of(events)
            lacking = [event for event in more.events if event.event_id not in held]
            events = list(heapq.merge(events, lacking, key=lambda event: event.time))
        if current is None or events != current.events:
            with database.new_file(store.path, lasting_id(study.folder), events):
                _set_aside(store.path)
            back_up(store.path, events)
    return Restored(len(events), passed_over)


def _own_backups(study: Study, current: _Copy | None) -> tuple[list[_Copy], list[str]]:
    """The newest first, and why the others in the folder are not the study's."""
    own, passed_over = [], []
    known = list(current.events) if current else []
    for backup in reversed(backups(study.folder)):
        if (copy := _read(backup.path)) is None:
            passed_over.append(f"{backup.path} cannot be read. It may be damaged.")
        elif _is_own(study, copy, known) or not (copy.study_id or known):
            own.append(copy)
            known += copy.events
        else:
            passed_over.append(f"{backup.path} is a backup of another study.")
    return own, passed_over


def _given(study: Study, backup: Path, known: list[Event], *, adopt: bool) -> _Copy:
    if (copy := _read(backup)) is None:
        raise _none_at(backup, [])
    if _is_own(study, copy, known):
        return copy
    same = sum(study.text_hashes.get(event.report_id) == event.text_hash for event in copy.events)
    if 2 * same <= len(copy.events):
        raise SufoError(f"{backup} is a backup of another study. Nothing was restored.")
    # With no id and nothing to compare it with, a file of version 1 is known by its reports.
    if not (adopt or (study.manifest.first_format == 1 and not (copy.study_id or known))):
        raise SufoError(
            f"{backup} is a backup of another study, on the same reports. Nothing was restored. "
            "If this study replaces that one, add --adopt."
        )
    revision = study.manifest.revision
    return _Copy(None, [replace(event, revision=revision) for event in copy.events])


def _is_own(study: Study, copy: _Copy, known: list[Event]) -> bool:
    if copy.study_id:
        return copy.study_id == study.manifest.id
    return not ids_of(known).isdisjoint(ids_of(copy.events))


def _read(path: Path) -> _Copy | None:
    if path.is_file():
        with suppress(database.UnreadableError), database.connect(path) as opened:
            return _Copy(opened.study_id, opened.read())
    return None


def _none_at(place: Path, passed_over: list[str]) -> SufoError:
    return SufoError(" ".join([f"There is no readable backup at {place}.", *passed_over]))


def _set_aside(path: Path) -> None:
    aside = path.with_name(f"replaced-{datetime.now(UTC):%Y-%m-%dT%H%M%S%f}.duckdb")
    for old, new in ((database.log_of(path), database.log_of(aside)), (path, aside)):
        if old.exists():
            old.rename(new)
