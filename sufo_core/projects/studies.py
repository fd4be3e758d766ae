"""The studies folder: the studies that the dashboard starts, and uploaded tables."""

import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from sufo_core.config.study_file import study_file_text
from sufo_core.corpus.readings import SUFFIXES
from sufo_core.corpus.reports import Corpus
from sufo_core.drafting.draft import REMARK
from sufo_core.errors import SufoError
from sufo_core.files import make_private, new_folder, write_atomically
from sufo_core.projects.project import Project
from sufo_core.review.correction import STUDY_FILE

UPLOADS = ".uploads"
HUB_NAME = re.compile(r"[A-Za-z0-9][\w.-]*(/[A-Za-z0-9][\w.-]*)?")
UPLOAD_SECONDS = 24 * 3600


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
        self.drop_upload(table)
        return Project(folder)

    def drop_upload(self, table: Path) -> None:
        """Once a study has taken it. A table in the folder itself stays."""
        if table.parent.name == UPLOADS:
            table.unlink()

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
