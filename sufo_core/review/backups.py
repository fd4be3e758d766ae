"""Copies of the verdict file: one after every save, thinned out as they age."""

import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from sufo_core.files import PARTIAL, new_file
from sufo_core.review import database
from sufo_core.review.event import Event

FOLDER = "backups"
NAME = re.compile(r"verdicts-(\d{4}-\d\d-\d\d)T(\d\d)-(\d+)(-[0-9a-f]+)?\.duckdb")
HOURS_KEPT, DAYS_KEPT = 24, 30

# A backup never changes, so what it holds is read once.
_event_ids: dict[Path, frozenset[str]] = {}


@dataclass(frozen=True, order=True)
class Backup:
    day: str  # in UTC
    hour: str
    events: int
    path: Path

    def event_ids(self) -> frozenset[str] | None:
        """None if it cannot be read."""
        if self.path not in _event_ids:
            with suppress(database.StoreError, OSError), database.connect(self.path) as opened:
                _event_ids[self.path] = ids_of(opened.read())
        return _event_ids.get(self.path)


def ids_of(events: Sequence[Event]) -> frozenset[str]:
    return frozenset(event.event_id for event in events)


def backups(study_folder: Path) -> list[Backup]:
    """Oldest first."""
    named = ((path, NAME.fullmatch(path.name)) for path in (study_folder / FOLDER).glob("*"))
    return sorted(Backup(name[1], name[2], int(name[3]), path) for path, name in named if name)


def back_up(verdict_file: Path, events: Sequence[Event], now: datetime | None = None) -> None:
    """Of a file that is closed and locked. The last copies of recent hours and days stay."""
    folder = verdict_file.parent / FOLDER
    folder.mkdir(mode=0o700, exist_ok=True)
    when = f"{now or datetime.now(UTC):%Y-%m-%dT%H}"
    latest = folder / f"verdicts-{when}-{len(events)}-{uuid4().hex[:8]}.duckdb"
    with verdict_file.open("rb") as source, new_file(latest) as copy:
        shutil.copyfileobj(source, copy)
    held = _event_ids[latest] = ids_of(events)
    made = sorted(backups(verdict_file.parent), key=lambda backup: backup.path == latest)
    hourly = list({(backup.day, backup.hour): backup for backup in made}.values())
    daily = list({backup.day: backup for backup in made}.values())
    for backup in set(made) - {*hourly[-HOURS_KEPT:], *daily[-DAYS_KEPT:], made[-1]}:
        # It goes only if the latest is known to hold all that it does.
        if (own := backup.event_ids()) is not None and own <= held:
            backup.path.unlink()
            del _event_ids[backup.path]
    for partial in folder.glob(f"{PARTIAL}*"):
        partial.unlink()


def backup_gaps(study_folder: Path, events: Sequence[Event]) -> tuple[int, int]:
    """How many of the events no backup holds, and how many events only a backup holds."""
    held = frozenset().union(*filter(None, map(Backup.event_ids, backups(study_folder.resolve()))))
    return len(ids_of(events) - held), len(held - ids_of(events))
