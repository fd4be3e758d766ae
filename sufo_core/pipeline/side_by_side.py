"""Shares a study's work between this process and helpers: one run a core, where that pays."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import psutil

from sufo_core.config.training import Training
from sufo_core.drafting.estimate import speed_of
from sufo_core.pipeline.execute import Work, carry_out, checked_work, title
from sufo_core.pipeline.helpers import Helper, Relay, cores
from sufo_core.pipeline.jobs import Job
from sufo_core.pipeline.models import Models
from sufo_core.pipeline.progress import Progress, RunBar

Item = TypeVar("Item")
Chore = Callable[[], None]  # work that needs no run, and that can be pickled


def runs_at_once(costs: Sequence[float], memory: float, cores: int, free_memory: float) -> int:
    """How many to train side by side, each with its share of the cores, to end soonest."""
    most = max(1, int(min(len(costs), cores, free_memory / memory)))

    def time(lanes: int) -> float:
        loads = [0.0] * lanes
        for cost in costs:
            loads[loads.index(min(loads))] += cost
        return max(loads) / speed_of(cores // lanes)

    return min(range(1, most + 1), key=time)


class Crew:
    """This process and its helpers. A helper that dies leaves its work to this process."""

    def __init__(self, folder: Path, models: Models, settings: Training, device: str) -> None:
        self._folder, self._how = folder, (models, settings, device)
        self._helpers = [Helper()] if cores() > 1 else []
        self._threads = 0  # of each run, or 0 for all
        self._chores: deque[Chore] = deque()
        self._runs: deque[tuple[Job, Work, str]] = deque()
        self._failures: list[str] = []

    def close(self) -> None:
        self._chores.clear()
        self._runs.clear()
        while self._helpers:
            self._helpers.pop().close()

    def do(
        self, chores: Sequence[Chore], jobs: Sequence[tuple[Job, Work]], *, visible: bool
    ) -> list[str]:
        """Returns a line for each run that failed."""
        costs, free = [work.cost() for _, work in jobs], psutil.virtual_memory().available
        memory = max((work.memory() for _, work in jobs), default=1)
        lanes = runs_at_once(costs, memory, cores(), free)
        self._threads = cores() // lanes if lanes > 1 else 0
        self._helpers += [Helper() for _ in range(lanes - 2)]
        self._chores.extend(chores)
        for number, (job, work) in enumerate(jobs, start=1):
            self._runs.append((job, work, f"[{number}/{len(jobs)}] {title(job)}"))
        with ExitStack() as stack:
            progress = Progress(sum(costs), visible=visible and bool(jobs), folder=self._folder)
            stack.enter_context(closing(progress))
            pool = stack.enter_context(ThreadPoolExecutor(len(self._helpers) + 1))
            stack.callback(self.close)  # So that an error here need not wait for the helpers.
            helping = [pool.submit(self._help, helper, progress) for helper in self._helpers]
            if self._helpers:
                self._take_runs(progress)
                self._take_chores()
            for own in helping:
                own.result()
            self._take_chores()
            self._take_runs(progress)
        return self._failures

    def _help(self, helper: Helper, progress: Progress) -> None:
        try:
            self._take_chores(helper)
            if self._threads:
                self._take_runs(progress, helper)
        except BrokenExecutor:
            return
        except BaseException:  # A full disk stops them all.
            self._runs.clear()
            raise

    def _take_chores(self, helper: Helper | None = None) -> None:
        for chore in _taken(self._chores):
            try:
                helper.call(chore) if helper else chore()
            except BrokenExecutor:
                self._chores.append(chore)
                raise

    def _take_runs(self, progress: Progress, helper: Helper | None = None) -> None:
        for job, work, name in _taken(self._runs):
            bar = RunBar(progress, name, work.work, work.cost())
            if helper is None:
                with _limited(self._threads):
                    succeeded, ending = carry_out(self._folder, job, work, bar)
            else:
                there = partial(_in_helper, self._folder, job, *self._how, self._threads)
                try:
                    succeeded, ending = helper.call(there, bar)
                except BrokenExecutor:
                    self._runs.append((job, work, name))
                    raise
            bar.end(ending)
            self._failures += [] if succeeded else [f"{title(job)}: {ending}"]


def _taken(waiting: deque[Item]) -> Iterator[Item]:
    """Other threads take from it too."""
    with suppress(IndexError):
        while True:
            yield waiting.popleft()


def _limited(threads: int) -> AbstractContextManager[None]:
    if not threads:
        return nullcontext()
    from sufo_core.training.device import limited_threads

    return limited_threads(threads)


def _in_helper(
    folder: Path, job: Job, models: Models, settings: Training, device: str, threads: int
) -> tuple[bool, str]:
    with _limited(threads):
        return carry_out(folder, job, checked_work(job, models, settings, device), Relay())
