"""Progress bars: one for the study, with the time left, and one for the run in hand."""

import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from tqdm import tqdm

from sufo_core.files import write_atomically
from sufo_core.study.format import PROGRESS
from sufo_core.study.progress import RunProgress

BAR = "{desc} {percentage:3.0f}%|{bar:20}| {elapsed} gone, about {remaining} left"
SECONDS_BETWEEN_NOTES = 1


class Progress:
    """With a `folder`, it also keeps a note there for the dashboard."""

    def __init__(self, total_cost: float, *, visible: bool, folder: Path | None = None) -> None:
        self._visible, self._note = visible, folder and folder / PROGRESS
        self._started = self._noted = time.monotonic()
        self._stage = ""
        # A log file gets the study's bar alone, and seldom.
        self._live = sys.stderr.isatty()
        self._study = self._bar(total_cost, "Study", shown=visible)
        self._run = self._bar(1, "", shown=False)
        self._title = ""
        self._cost_of_work = 0.0

    def start_run(self, title: str, work: int, cost: float) -> None:
        self._title, self._cost_of_work = title, cost / work
        self._run = self._bar(work, title, shown=self._visible and self._live, leave=False)

    def stage(self, name: str) -> None:
        self._stage = f"{self._title}, {name}"
        self._run.set_description_str(self._stage)
        self._leave_note()

    def skip(self, work: float) -> None:
        """For what an earlier try has done, which says nothing of the time left."""
        self._run.n += work
        self._study.total -= work * self._cost_of_work

    def advance(self, work: float) -> None:
        # The work is an estimate: a bar must not run past its end.
        work = min(work, self._run.total - self._run.n)
        self._run.n += work
        self._run.update(0)
        self._study.n = min(self._study.n + work * self._cost_of_work, self._study.total)
        self._study.update(0)
        if time.monotonic() - self._noted > SECONDS_BETWEEN_NOTES:
            self._leave_note()

    def end_run(self, outcome: str) -> None:
        self.advance(float("inf"))
        self._run.close()
        if self._visible:
            tqdm.write(f"{self._title}: {outcome}", file=sys.stderr)

    def close(self) -> None:
        self._run.close()
        self._study.close()
        if self._note:
            self._note.unlink(missing_ok=True)

    def _leave_note(self) -> None:
        self._noted, share = time.monotonic(), self._study.n / self._study.total
        left = (self._noted - self._started) * (1 - share) / share if share else None
        note = RunProgress(share=share, doing=self._stage or self._title, seconds_left=left)
        if self._note:
            # Windows refuses to replace a file that the dashboard is reading.
            with suppress(PermissionError):
                write_atomically(self._note, note.model_dump_json().encode())

    def _bar(self, total: float, title: str, *, shown: bool, leave: bool = True) -> Any:
        return tqdm(
            total=total,
            desc=title,
            disable=not shown,
            leave=leave,
            bar_format=BAR,
            smoothing=0,
            miniters=0,
            mininterval=0.2 if self._live else 15,
        )
