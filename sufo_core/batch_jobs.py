"""An uploaded table on its way to becoming a batch. A study labels one at a time."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sufo_core.errors import SufoError
from sufo_core.files import PARTIAL, write_atomically
from sufo_core.jobs import Job
from sufo_core.study.batches import require_new_batch
from sufo_core.study.format import BATCHES, PROGRESS, Record
from sufo_core.study.progress import RunProgress

ORDER, UPLOAD = "order.json", "upload"


class Order(Record):
    batch: str
    accuracy: float
    tasks: list[str]
    suffix: str


@dataclass(frozen=True)
class BatchJob:
    study_folder: Path

    @property
    def job(self) -> Job:
        return Job(self.study_folder / BATCHES / ".job")

    def order(self) -> Order:
        return Order.model_validate_json((self.job.folder / ORDER).read_bytes())

    def table(self) -> Path:
        return self.job.folder / f"{UPLOAD}{self.order().suffix}"

    def start(self, order: Order, table: bytes | memoryview) -> None:
        require_new_batch(self.study_folder, order.batch)
        self.job.folder.mkdir(parents=True, exist_ok=True)
        with self.job.lock():
            if self.job.is_running:
                raise SufoError("Another table is being labelled. Wait for it to end.")
            self.clear()
            write_atomically(self.job.folder / ORDER, order.model_dump_json().encode())
            write_atomically(self.table(), bytes(table))
            self.job.start("sufo_core.prediction")

    def progress(self) -> RunProgress:
        with suppress(OSError, ValueError):
            return RunProgress.model_validate_json((self.job.folder / PROGRESS).read_bytes())
        return RunProgress(doing="Loading the models")

    def cancel(self) -> None:
        self.job.cancel()
        self.clear()
        for partial in (self.study_folder / BATCHES).glob(f"{PARTIAL}*"):
            shutil.rmtree(partial, ignore_errors=True)

    def clear(self) -> None:
        """The upload holds reports, so it goes as soon as it has served."""
        for path in (*self.job.folder.glob(f"{UPLOAD}*"), self.job.folder / PROGRESS):
            path.unlink(missing_ok=True)
