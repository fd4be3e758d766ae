"""Other processes of this computer, which take work off the one that runs a study."""

import os
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from threading import Thread
from typing import Any, TypeVar

from joblib.externals.loky import ProcessPoolExecutor, cpu_count, process_executor

from sufo_core.pipeline.progress import Watcher
from sufo_core.training.process import tune_process

Result = TypeVar("Result")

POLL_SECONDS = 0.05
_line: list[Any] = []  # in a helper, its end of the pipe


def cores() -> int:
    """That a study may use. A cluster's scheduler, or the user, sets fewer by OMP_NUM_THREADS."""
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    if allowed.isdecimal() and int(allowed):
        return int(allowed)
    return int(cpu_count(only_physical_cores=True))


class Helper:
    """One process. Unlike the standard library's, it does not run the user's script again."""

    def __init__(self) -> None:
        self._line, theirs = Pipe()
        self._executor = ProcessPoolExecutor(1, initializer=_begin, initargs=(theirs,))
        self._executor.submit(_import_libraries)

    def call(self, work: Callable[[], Result], watcher: Watcher | None = None) -> Result:
        """`watcher` is told what the work tells a `Relay`. Raises BrokenExecutor if it dies."""
        future = self._executor.submit(work)
        while not future.done() or self._line.poll():
            if self._line.poll(POLL_SECONDS):
                method, value = self._line.recv()
                getattr(watcher, method)(value)
        result: Result = future.result()
        return result

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)


class Relay:
    """The watcher of a run in a helper."""

    def stage(self, name: str) -> None:
        _line[0].send(("stage", name))

    def skip(self, work: float) -> None:
        _line[0].send(("skip", work))

    def advance(self, work: float) -> None:
        _line[0].send(("advance", work))


def _begin(line: Any) -> None:
    def end_with_the_study() -> None:
        """Else it would go on writing to a folder that nobody has claimed."""
        with suppress(EOFError, OSError):
            line.recv()
        os._exit(1)

    # Else a helper that has loaded a model is taken to leak, and is started anew with a warning.
    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    _line.append(line)
    Thread(target=end_with_the_study, daemon=True).start()
    tune_process()


def _import_libraries() -> None:
    """While the study's own process is still checking the models."""
    import sufo_core.queue.cue_models  # noqa: F401
