"""Progress bars: one for the study, with the time left, and one for each run in hand."""

import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import RLock
from typing import Any, Protocol

from tqdm import tqdm

from sufo_core.files import write_atomically
from sufo_core.study.format import PROGRESS
from sufo_core.study.progress import RunProgress

BAR = "{desc} {percentage:3.0f}%|{bar:20}| {elapsed} gone, about {remaining} left"
SECONDS_BETWEEN_NOTES = 1


class Watcher(Protocol):
    """What a run tells how far it is."""

    def stage(self, name: str) -> None: ...

    def skip(self, work: float) -> None:
        """For what an earlier try has done, which says nothing of the time left."""

    def advance(self, work: float) -> None: ...


class Progress:
    """With a `folder`, it also keeps a note there for the dashboard."""

    def __init__(self, total_cost: float, *, visible: bool, folder: Path | None = None) -> None:
        self.visible, self._note = visible, folder and folder / PROGRESS
        self._started = self._noted = time.monotonic()
        self._doing, self._lock = "", RLock()
        self._bar = _bar(total_cost, "Study", shown=visible)

    def move(self, done: float = 0, skipped: float = 0, doing: str = "") -> None:
        with self._lock:
            self._bar.total -= skipped
            self._bar.n = min(self._bar.n + done, self._bar.total)
            self._bar.update(0)
            self._doing = doing or self._doing
            if doing or time.monotonic() - self._noted > SECONDS_BETWEEN_NOTES:
                self._leave_note()

    def close(self) -> None:
        with self._lock:
            self._bar.close()
            if self._note:
                self._note.unlink(missing_ok=True)
            self._note = None

    def _leave_note(self) -> None:
        self._noted, share = time.monotonic(), self._bar.n / self._bar.total
        left = (self._noted - self._started) * (1 - share) / share if share else None
        note = RunProgress(share=share, doing=self._doing, seconds_left=left)
        if self._note:
            # Windows refuses to replace a file that the dashboard is reading.
            with suppress(PermissionError):
                write_atomically(self._note, note.model_dump_json().encode())


class RunBar:
    """Watches one run, and moves the study's bar with it."""

    def __init__(self, study: Progress, title: str, work: int, cost: float) -> None:
        self._study, self._title, self._cost_of_work = study, title, cost / work
        # A log file gets the study's bar alone.
        self._bar = _bar(work, title, shown=study.visible and sys.stderr.isatty(), leave=False)

    def stage(self, name: str) -> None:
        self._bar.set_description_str(doing := f"{self._title}, {name}")
        self._study.move(doing=doing)

    def skip(self, work: float) -> None:
        self._bar.n += work
        self._study.move(skipped=work * self._cost_of_work)

    def advance(self, work: float) -> None:
        # The work is an estimate: a bar must not run past its end.
        work = min(work, self._bar.total - self._bar.n)
        self._bar.n += work
        self._bar.update(0)
        self._study.move(done=work * self._cost_of_work)

    def end(self, outcome: str) -> None:
        self.advance(float("inf"))
        self._bar.close()
        if self._study.visible:
            tqdm.write(f"{self._title}: {outcome}", file=sys.stderr)


def _bar(total: float, title: str, *, shown: bool, leave: bool = True) -> Any:
    return tqdm(
        total=total,
        desc=title,
        disable=not shown,
        leave=leave,
        bar_format=BAR,
        smoothing=0,
        miniters=0,
        mininterval=0.2 if sys.stderr.isatty() else 15,
    )
