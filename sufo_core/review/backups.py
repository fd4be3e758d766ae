"""Copies of the verdict file: one after every save, thinned out as they age."""

import re
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from sufo_core.files import PARTIAL, new_file

FOLDER = "backups"
NAME = re.compile(r"verdicts-(\d{4}-\d\d-\d\d)T(\d\d)-(\d+)\.duckdb")
HOURS_KEPT, DAYS_KEPT = 24, 30


@dataclass(frozen=True, order=True)
class Backup:
    day: str  # in UTC
    hour: str
    events: int
    path: Path


def backups(study_folder: Path) -> list[Backup]:
    """Oldest first."""
    named = ((path, NAME.fullmatch(path.name)) for path in (study_folder / FOLDER).glob("*"))
    return sorted(Backup(name[1], name[2], int(name[3]), path) for path, name in named if name)


def back_up(verdict_file: Path, events: int, now: datetime | None = None) -> None:
    """Of a file that is closed and locked. The last copies of recent hours and days stay."""
    folder = verdict_file.parent / FOLDER
    folder.mkdir(mode=0o700, exist_ok=True)
    name = f"verdicts-{now or datetime.now(UTC):%Y-%m-%dT%H}-{events}.duckdb"
    with verdict_file.open("rb") as source, new_file(folder / name) as copy:
        shutil.copyfileobj(source, copy)
    made = backups(verdict_file.parent)
    hourly = list({(backup.day, backup.hour): backup for backup in made}.values())
    daily = list({backup.day: backup for backup in made}.values())
    # One with more events than the file has may hold the only copy of them.
    kept = {*hourly[-HOURS_KEPT:], *daily[-DAYS_KEPT:], *(b for b in made if b.events >= events)}
    for path in [*(backup.path for backup in set(made) - kept), *folder.glob(f"{PARTIAL}*")]:
        path.unlink()
