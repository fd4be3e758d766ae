"""The process that labels a table for the dashboard. It starts in its job's folder."""

from contextlib import suppress
from pathlib import Path

from sufo_core.batch_jobs import BatchJob
from sufo_core.files import write_atomically
from sufo_core.study.format import PROGRESS
from sufo_core.study.progress import RunProgress


def label(batch: BatchJob) -> None:
    from sufo_core.prediction.predict import Request, predict_table

    def tell(done: int, share: float) -> None:
        # Windows refuses to replace a file that the dashboard is reading.
        with suppress(PermissionError):
            note = RunProgress(share=share, doing=f"{done:,} reports are labelled")
            write_atomically(batch.job.folder / PROGRESS, note.model_dump_json().encode())

    order = batch.order()
    request = Request(order.tasks, accuracy=order.accuracy)
    try:
        predict_table(batch.study_folder, batch.table(), request, batch=order.batch, advance=tell)
    finally:
        batch.clear()


if __name__ == "__main__":
    own = BatchJob(Path.cwd().parent.parent)
    own.job.carry_out(lambda: label(own))
