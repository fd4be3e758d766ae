"""Work that the dashboard hands to a process of its own, which outlives the page and the server."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from filelock import FileLock

from sufo_core.errors import LossError
from sufo_core.failures import cause
from sufo_core.files import write_atomically
from sufo_core.study.format import Record

LOG, PROCESS, ENDING = "run.log", ".process.json", ".ending.json"
STOP_SECONDS = 5


class Ending(Record):
    """How a job ended, unless it was killed."""

    problem: str = ""
    advice: str = ""  # what to do about it
    can_force: bool = False  # whether only the user's word is lacking


@dataclass(frozen=True)
class Job:
    folder: Path  # where it runs, and keeps its state

    @property
    def is_running(self) -> bool:
        return self._process() is not None

    @property
    def was_started(self) -> bool:
        return (self.folder / ENDING).exists()

    def ending(self) -> Ending | None:
        with suppress(OSError, ValueError):
            return Ending.model_validate_json((self.folder / ENDING).read_bytes())
        return None

    def lock(self) -> AbstractContextManager[object]:
        """While it is held, nobody else starts the job."""
        return FileLock(self.folder.resolve() / ".start.lock", is_singleton=True)

    def start(self, module: str, *arguments: str) -> None:
        """Unless it is running. The module must do its work through `carry_out`."""
        with self.lock():
            if self.is_running:
                return
            write_atomically(self.folder / ENDING, b"")
            with (self.folder / LOG).open("wb") as log:
                process = psutil.Popen(
                    [sys.executable, "-P", "-m", module, *arguments],
                    cwd=self.folder,
                    env=os.environ | {"PYTHONUTF8": "1"},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                    # Detached, it would have no console, so each child would open a window.
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
            mark = json.dumps([process.pid, process.create_time()])
            write_atomically(self.folder / PROCESS, mark.encode())

    def carry_out(
        self, work: Callable[[], object], advice: Sequence[tuple[type, str]] = ()
    ) -> None:
        """In the job's own process. The first `advice` that fits an error goes with it."""
        ending = Ending()
        try:
            work()
        except Exception as error:
            problem = str(error) if isinstance(error, OSError) else cause(error, self.folder)
            own = next((words for kind, words in advice if isinstance(error, kind)), "")
            ending = Ending(problem=problem, advice=own, can_force=isinstance(error, LossError))
        self.end(ending)

    def end(self, ending: Ending) -> None:
        write_atomically(self.folder / ENDING, ending.model_dump_json().encode())

    def cancel(self) -> None:
        if process := self._process():
            with suppress(psutil.Error):
                # On Windows, a virtual environment's Python starts the real one.
                for own in (*process.children(recursive=True), process):
                    own.kill()
                process.wait(STOP_SECONDS)

    def _process(self) -> psutil.Process | None:
        with suppress(OSError, ValueError, TypeError, psutil.Error):
            pid, started = json.loads((self.folder / PROCESS).read_bytes())
            process = psutil.Process(pid)
            # A number is used again, and a copied folder keeps the mark of another's run.
            is_ours = abs(process.create_time() - started) < 2 and self.folder.samefile(
                process.cwd()
            )
            if is_ours and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None
