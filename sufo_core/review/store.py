"""The verdict store: append-only events in a DuckDB file that no run touches."""

import errno
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sufo_core.review import database
from sufo_core.review.backups import back_up, backups
from sufo_core.review.database import StoreError
from sufo_core.review.event import Event
from sufo_core.study.manifest import lasting_id, read_manifest

FILE_NAME = "verdicts.duckdb"
LOCK_SECONDS = 20

# By file: how it last looked, and its events then. A server's reviewers share this.
_known: dict[Path, tuple[object, list[Event]]] = {}
# By file: how it looked after this process last saved to it, and so was of the present version.
_current: dict[Path, object] = {}
# Threads wait here in turn; at the file lock alone they would poll, and some would starve.
_turn = threading.Lock()


class VerdictStore:
    """An open DuckDB file locks other processes out, so each call connects, works and closes."""

    def __init__(self, folder: Path) -> None:
        self.path = folder.resolve() / FILE_NAME

    def append(self, event: Event, check: Callable[[list[Event]], None] | None = None) -> None:
        """Returns once the event is committed. Sending one event twice stores it once.

        `check` sees all the events while nobody else can add one, and may raise to refuse.
        """
        with self.locked():
            self._make_current()
            with database.connect(self.path, writing=True) as opened:
                events = self._read(opened)
                if all(stored.event_id != event.event_id for stored in events):
                    if check:
                        check(events)
                    opened.insert(len(events), [event])
                    events.append(event)
            _current[self.path] = self._look()
            _known[self.path] = _current[self.path], events
            # The verdict is saved whatever comes of this. The Team page shows a lagging backup.
            if not database.log_of(self.path).exists():
                with suppress(OSError):
                    back_up(self.path, events)

    def events(self) -> list[Event]:
        """Oldest first. Not to be changed."""
        look, events = _known.get(self.path, (None, []))
        if look == self._look():
            return events
        if not (self.path.exists() or backups(self.path.parent)):
            return []
        with self.locked(reading=True):
            self._exists()
            with database.connect(self.path) as opened:
                events = self._read(opened)
            _known[self.path] = self._look(), events
        return events

    @contextmanager
    def locked(self, *, reading: bool = False) -> Iterator[None]:
        lock = FileLock(self.path.with_name(".verdicts.lock"))
        try:
            with ExitStack() as held:
                if not _turn.acquire(timeout=LOCK_SECONDS):
                    raise Timeout(lock.lock_file)
                held.callback(_turn.release)
                try:
                    held.enter_context(lock.acquire(LOCK_SECONDS, poll_interval=0.005))
                except OSError as error:
                    # A read-only folder can still be read.
                    if not (reading and error.errno in (errno.EACCES, errno.EROFS)):
                        raise
                yield
        except Timeout:
            raise StoreError(f"Another program is holding {FILE_NAME}.") from None
        except OSError as error:
            raise StoreError(f"Cannot use {FILE_NAME}: {error.strerror}.") from None

    def _exists(self) -> bool:
        """Starting anew without a word would hide a loss."""
        if not self.path.exists() and backups(self.path.parent):
            raise StoreError(f"{FILE_NAME} is missing. `sufo restore` brings the verdicts back.")
        return self.path.exists()

    def _make_current(self) -> None:
        """Start the file, or write one of version 1 anew with the study's id."""
        events: list[Event] = []
        if self._exists():
            if _current.get(self.path) == self._look():
                return
            with database.connect(self.path, writing=True) as opened:
                if opened.study_id:
                    return
                events = self._read(opened)
            if database.log_of(self.path).exists():
                raise StoreError(f"Cannot use {FILE_NAME}: the disk is full or read-only.")
        with database.new_file(self.path, lasting_id(self.path.parent), events):
            pass

    def _read(self, opened: database.Database) -> list[Event]:
        if opened.study_id not in (None, read_manifest(self.path.parent).id):
            raise StoreError(
                f"{FILE_NAME} belongs to another study. `sufo restore` sets it aside, and brings "
                "back this study's own verdicts."
            )
        return opened.read(_known.get(self.path, (None, []))[1])

    def _look(self) -> object:
        """Changes with every write."""
        looks = []
        for path in (self.path, database.log_of(self.path)):
            with suppress(OSError):
                found = path.stat()
                looks.append((found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))
        return looks
