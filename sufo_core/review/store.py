"""The verdict store: append-only events in a DuckDB file that no run touches."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal
from uuid import uuid4

import duckdb
from filelock import FileLock, Timeout

from sufo_core.errors import SufoError
from sufo_core.files import PARTIAL

FILE_NAME = "verdicts.duckdb"
STORE_VERSION = 1
LOCK_SECONDS = 10
CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "enable_external_access": False,
    "storage_compatibility_version": "v1.2.0",
    "threads": 1,
}
SCHEMA = f"""
    CREATE TABLE format AS SELECT {STORE_VERSION} AS version;
    CREATE TABLE events (
        position BIGINT NOT NULL,
        kind TEXT NOT NULL,
        reviewer TEXT NOT NULL,
        task TEXT NOT NULL,
        report_id TEXT NOT NULL,
        text_hash TEXT NOT NULL,
        shown_label TEXT NOT NULL,
        shown_prediction TEXT,
        shown_hint TEXT,
        category TEXT,
        corrected_label TEXT,
        note TEXT NOT NULL,
        undoes TEXT,
        event_id TEXT PRIMARY KEY,
        time TIMESTAMP NOT NULL
    );
"""


class StoreError(SufoError):
    """Verdicts could not be read or saved."""


@dataclass(frozen=True)
class Event:
    kind: Literal["verdict", "skip", "undo"]
    reviewer: str
    task: str
    report_id: str
    text_hash: str
    shown_label: str
    shown_prediction: str | None = None
    shown_hint: str | None = None
    category: str | None = None
    corrected_label: str | None = None
    note: str = ""
    undoes: str | None = None
    event_id: str = field(default_factory=lambda: uuid4().hex)
    time: datetime = field(default_factory=lambda: datetime.now(UTC).replace(tzinfo=None))


COLUMNS = [column.name for column in fields(Event)]
SELECT = f"SELECT {', '.join(COLUMNS)} FROM events ORDER BY position"
INSERT = f"""
    INSERT INTO events (position, {", ".join(COLUMNS)})
    VALUES ((SELECT count(*) FROM events), {", ".join("?" * len(COLUMNS))})
    ON CONFLICT DO NOTHING
"""


class VerdictStore:
    """An open DuckDB file locks other processes out, so each call connects, works and closes."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME

    def append(self, event: Event) -> None:
        """Returns once the event is committed. Sending one event twice stores it once."""
        with self._connect(writing=True) as connection:
            connection.execute(INSERT, astuple(event))

    def events(self) -> list[Event]:
        if not self.path.exists():
            return []
        with self._connect(writing=False) as connection:
            return [Event(*row) for row in connection.execute(SELECT).fetchall()]

    @contextmanager
    def _connect(self, *, writing: bool) -> Iterator[duckdb.DuckDBPyConnection]:
        try:
            with FileLock(self.path.with_name(".verdicts.lock"), timeout=LOCK_SECONDS):
                if not self.path.exists():
                    self._create()
                with duckdb.connect(self.path, read_only=not writing, config=CONFIG) as connection:
                    if connection.execute("FROM format").fetchall() != [(STORE_VERSION,)]:
                        raise StoreError(f"{FILE_NAME} is from a newer SUFO. Upgrade SUFO.")
                    yield connection
        except Timeout:
            raise StoreError(f"Another program is holding {FILE_NAME}.") from None
        except OSError as error:
            raise StoreError(f"Cannot use {FILE_NAME}: {error.strerror}.") from None
        except duckdb.Error as error:
            # DuckDB's own message may quote a note.
            raise StoreError(
                f"Cannot use {FILE_NAME} ({type(error).__name__}). The disk may be full or "
                "read-only, or the file may be open in another program."
            ) from None

    def _create(self) -> None:
        partial = self.path.with_name(PARTIAL + uuid4().hex)
        try:
            with duckdb.connect(partial, config=CONFIG) as connection:
                connection.execute(SCHEMA)
            partial.chmod(0o600)
            partial.rename(self.path)
        finally:
            partial.unlink(missing_ok=True)
