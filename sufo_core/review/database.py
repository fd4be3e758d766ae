"""A DuckDB file of events: the verdict store's own, or a backup of it."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, fields
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import duckdb

from sufo_core.errors import SufoError
from sufo_core.files import PARTIAL, write_atomically
from sufo_core.review.event import Event

STORE_VERSION = 2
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
    CREATE TABLE study (id TEXT NOT NULL);
    CREATE TABLE events (
        position BIGINT NOT NULL,
        kind TEXT NOT NULL,
        reviewer TEXT NOT NULL,
        task TEXT NOT NULL,
        report_id TEXT NOT NULL,
        text_hash TEXT NOT NULL,
        shown_label TEXT NOT NULL,
        shown_prediction TEXT,
        shown_reason TEXT,
        shown_hint TEXT,
        shown_verdicts TEXT,
        blind BOOLEAN NOT NULL,
        listed_as TEXT NOT NULL,
        category TEXT,
        category_name TEXT,
        hard BOOLEAN,
        corrected_label TEXT,
        note TEXT NOT NULL,
        undoes TEXT,
        replaces TEXT,
        batch TEXT NOT NULL,
        revision INTEGER NOT NULL,
        event_id TEXT PRIMARY KEY,
        time TIMESTAMP NOT NULL
    );
"""
COLUMNS = [column.name for column in fields(Event)]
SELECT = f"SELECT {', '.join(COLUMNS)} FROM {{}} WHERE position >= ? ORDER BY position"
EVENTS_BY_VERSION = {1: "(SELECT *, '' AS batch, 0 AS revision FROM events)", 2: "events"}
INSERT = f"INSERT INTO events (position, {', '.join(COLUMNS)}) VALUES (?{', ?' * len(COLUMNS)})"


class StoreError(SufoError):
    """Verdicts could not be read or saved."""


class UnreadableError(StoreError):
    """The file may be damaged."""


class Database:
    def __init__(self, connection: duckdb.DuckDBPyConnection, version: int) -> None:
        self._connection, self._select = connection, SELECT.format(EVENTS_BY_VERSION[version])
        # A file of version 1 does not say whose it is.
        self.study_id = connection.execute("FROM study").fetchall()[0][0] if version > 1 else None

    def read(self, known: Sequence[Event] = ()) -> list[Event]:
        """Every event. Only what follows `known` is fetched, if the file goes on from that."""
        rows = self._connection.execute(self._select, [max(len(known) - 1, 0)]).fetchall()
        events = [Event(*row) for row in rows]
        if known and events[:1] != [known[-1]]:
            return self.read()
        return [*known[:-1], *events]

    def insert(self, position: int, events: Sequence[Event]) -> None:
        """Returns once they are committed."""
        self._connection.begin()
        for own, event in enumerate(events, start=position):
            self._connection.execute(INSERT, [own, *astuple(event)])
        self._connection.commit()


def log_of(path: Path) -> Path:
    """Where DuckDB holds what is committed but not yet in the file."""
    return path.with_name(f"{path.name}.wal")


@contextmanager
def connect(path: Path, *, writing: bool = False) -> Iterator[Database]:
    with _plain_errors(path), _opened(path, writing=writing) as opened:
        versions = opened.execute("FROM format").fetchall()
        if len(versions) != 1 or versions[0][0] not in EVENTS_BY_VERSION:
            # Closing would otherwise fold its log into it.
            opened.execute("PRAGMA disable_checkpoint_on_shutdown")
            raise _newer(path)
        yield Database(opened, versions[0][0])


@contextmanager
def new_file(path: Path, study_id: str, events: Sequence[Event] = ()) -> Iterator[None]:
    """Write a file of `events`, which takes the name `path` once the block has made room."""
    partial = path.with_name(PARTIAL + uuid4().hex)
    try:
        with _plain_errors(path), _opened(partial, writing=True) as opened:
            opened.execute(SCHEMA)
            opened.execute("INSERT INTO study VALUES (?)", [study_id])
            Database(opened, STORE_VERSION).insert(0, events)
            opened.execute("CHECKPOINT")  # Closing does this too, but says nothing if it fails.
        partial.chmod(0o600)
        yield
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
        log_of(partial).unlink(missing_ok=True)


@contextmanager
def _opened(path: Path, *, writing: bool) -> Iterator[duckdb.DuckDBPyConnection]:
    if "?" not in str(path.resolve()):
        with duckdb.connect(path.resolve(), read_only=not writing, config=CONFIG) as opened:
            yield opened
        return
    # DuckDB takes what follows a question mark for a URL's query, so it works on a private copy.
    with TemporaryDirectory() as scratch:
        copy = Path(scratch, "events.duckdb")
        for own, beside in ((path, copy), (log_of(path), log_of(copy))):
            if own.exists():
                shutil.copyfile(own, beside)
        with duckdb.connect(copy, read_only=not writing, config=CONFIG) as opened:
            yield opened
            if writing:
                opened.execute("CHECKPOINT")
        if writing:
            write_atomically(path, copy.read_bytes())
            log_of(path).unlink(missing_ok=True)


@contextmanager
def _plain_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        # DuckDB's own message may quote a note, so only its kind is passed on.
        said = str(error).lower()
        if "conflicting lock" in said or "another process" in said:
            raise StoreError(f"Another program has {path.name} open.") from None
        if "version number" in said:
            raise _newer(path) from None
        for cause in ("no space left", "file too large", "quota", "permission denied", "read-only"):
            if cause in said:
                raise StoreError(
                    f"Cannot use {path.name}: the disk is full or read-only."
                ) from None
        raise UnreadableError(
            f"Cannot use {path.name} ({type(error).__name__}). If it is damaged, `sufo restore` "
            "brings the verdicts back."
        ) from None


def _newer(path: Path) -> StoreError:
    return StoreError(f"{path.name} is from a newer SUFO. Upgrade SUFO.")
