"""Progress bars: one for the study, with the time left, and one for the run in hand."""

import sys
from typing import Any

from tqdm import tqdm

BAR = "{desc} {percentage:3.0f}%|{bar:20}| {elapsed} gone, about {remaining} left"


class Progress:
    def __init__(self, total_cost: float, *, visible: bool) -> None:
        self._visible = visible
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
        self._run.set_description_str(f"{self._title}, {name}")

    def advance(self, work: float) -> None:
        # The work is an estimate: a bar must not run past its end.
        work = min(work, self._run.total - self._run.n)
        self._run.n += work
        self._run.update(0)
        self._study.update(min(work * self._cost_of_work, self._study.total - self._study.n))

    def end_run(self, outcome: str) -> None:
        self.advance(float("inf"))
        self._run.close()
        if self._visible:
            tqdm.write(f"{self._title}: {outcome}", file=sys.stderr)

    def close(self) -> None:
        self._run.close()
        self._study.close()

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
