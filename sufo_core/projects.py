"""The studies folder: studies that the dashboard starts, each run by a process of its own."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil
from filelock import FileLock

from sufo_core.config.study_file import study_file_text
from sufo_core.corpus.readings import SUFFIXES
from sufo_core.corpus.reports import Corpus, read_corpus
from sufo_core.drafting.draft import REMARK
from sufo_core.errors import SufoError
from sufo_core.files import make_private, new_folder, write_atomically
from sufo_core.review.correction import RESULTS, STUDY_FILE, write_corrected_table
from sufo_core.study.format import MANIFEST, PROGRESS, Record
from sufo_core.study.progress import RunProgress
from sufo_core.study.reader import Study

LOG, PROCESS, ENDING, UPLOADS = "run.log", ".process.json", ".ending.json", ".uploads"
HUB_NAME = re.compile(r"[A-Za-z0-9][\w.-]*(/[A-Za-z0-9][\w.-]*)?")
UPLOAD_SECONDS = 24 * 3600
STOP_SECONDS = 5
RUNNING, FINISHED, STOPPED = "running", "finished", "stopped"


class Ending(Record):
    """How a run ended, unless it was killed."""

    problem: str = ""
    can_force: bool = False  # whether only the user's word is lacking


@dataclass(frozen=True)
class Project:
    """A folder with a study file, its table, and its results in RESULTS."""

    folder: Path

    @property
    def results(self) -> Path:
        return self.folder / RESULTS

    @property
    def can_open(self) -> bool:
        return (self.results / MANIFEST).is_file()

    def is_at(self, study_folder: Path) -> bool:
        return self.results.resolve() == study_folder.resolve()

    @property
    def state(self) -> str:
        if self._process():
            return RUNNING
        if ending := self.ending():
            return STOPPED if ending.problem else FINISHED
        if (self.folder / ENDING).exists():
            return STOPPED
        # It was run from the command line, if at all.
        study = Study(self.results) if self.can_open else None
        return FINISHED if study and len(study.ended) == len(study.manifest.runs) else STOPPED

    def ending(self) -> Ending | None:
        with suppress(OSError, ValueError):
            return Ending.model_validate_json((self.folder / ENDING).read_bytes())
        return None

    def end(self, ending: Ending) -> None:
        write_atomically(self.folder / ENDING, ending.model_dump_json().encode())

    def progress(self) -> RunProgress:
        with suppress(OSError, ValueError):
            return RunProgress.model_validate_json((self.results / PROGRESS).read_bytes())
        return RunProgress()

    def start(self, *, force: bool = False) -> None:
        """Or resume. The process outlives the page, and the server too."""
        command = [sys.executable, "-P", "-m", "sufo_core.background", *["--force"] * force]
        with FileLock(self.folder / ".start.lock"):
            if self._process():
                return
            write_atomically(self.folder / ENDING, b"")
            with (self.folder / LOG).open("wb") as log:
                process = psutil.Popen(
                    command,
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

    def correct(self) -> None:
        """Rerun on the labels as the review has corrected them. The earlier table is kept."""
        study_file = self.folder / STUDY_FILE
        with FileLock(self.folder / ".start.lock"):
            if self._process():
                raise SufoError("This study is still running. Wait for it to end, or cancel it.")
            tables = (self.folder / f"reports-corrected-{number}.csv" for number in count(1))
            table = next(table for table in tables if not table.exists())
            settings = write_corrected_table(read_corpus(study_file), Study(self.results), table)
            shutil.copyfile(study_file, table.with_name(f"study-before-{table.stem}.toml"))
            write_atomically(study_file, study_file_text(settings, REMARK).encode())
        self.start()

    def cancel(self) -> None:
        """A run may be killed at any moment: it goes on from its last finished epoch."""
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


@dataclass(frozen=True)
class Studies:
    folder: Path

    def projects(self) -> dict[str, Project]:
        """By name, the newest first."""
        files = filter(self._holds, self.folder.glob(f"[!.]*/{STUDY_FILE}"))
        newest = sorted(files, key=lambda path: -path.stat().st_mtime)
        return {path.parent.name: Project(path.parent) for path in newest}

    def tables(self) -> list[Path]:
        """Those that lie in the folder itself."""
        files = (path for path in self.folder.glob("[!.~]*") if path.suffix.lower() in SUFFIXES)
        return sorted(path for path in files if path.is_file() and self._holds(path))

    def keep_upload(self, key: str, name: str, data: bytes | memoryview) -> Path:
        """Until a study takes it, or it is old. Of its `name`, only a known ending is used."""
        uploads = self._made(self.folder / UPLOADS)
        suffix = Path(name).suffix.lower()
        path = uploads / (key + (suffix if suffix in SUFFIXES else ".csv"))
        if not path.exists():
            write_atomically(path, bytes(data))
        return path

    def drop_old_uploads(self) -> None:
        for upload in self.folder.glob(f"{UPLOADS}/*"):
            with suppress(FileNotFoundError):
                if time.time() - upload.stat().st_mtime > UPLOAD_SECONDS:
                    upload.unlink()

    def model_source(self, typed: str) -> str:
        """A model's folder inside the studies folder, or else a hub name."""
        folder = self.folder / typed
        if (folder / "config.json").is_file() and self._holds(folder):
            return str(folder.resolve())
        if not HUB_NAME.fullmatch(typed):
            raise SufoError(f"{typed} is no hub name, and no model's folder in the studies folder.")
        return typed

    def create(self, drafted: Corpus, table: Path) -> Project:
        """With a copy of the table, so that the folder can be moved."""
        name, settings = f"reports{table.suffix.lower()}", drafted.settings
        data = settings.data.model_copy(update={"path": name})
        with self._unused(settings.title) as folder, new_folder(folder) as partial:
            shutil.copyfile(table, partial / name)
            text = study_file_text(settings.model_copy(update={"data": data}), REMARK)
            (partial / STUDY_FILE).write_text(text, "utf-8")
        if table.parent.name == UPLOADS:
            table.unlink()
        return Project(folder)

    @contextmanager
    def _unused(self, title: str) -> Iterator[Path]:
        # With its ending, no name is one that Windows reserves.
        stem = re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")[:60] or "study"
        with FileLock(self._made(self.folder) / ".new.lock"):
            folders = (self.folder / f"{stem}-{number}" for number in range(1, 10**6))
            yield next(folder for folder in folders if not folder.exists())

    def _made(self, folder: Path) -> Path:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)
        if folder != self.folder:
            make_private(folder)
        return folder

    def _holds(self, path: Path) -> bool:
        """Also when a link is followed."""
        return path.resolve().is_relative_to(self.folder.resolve())
