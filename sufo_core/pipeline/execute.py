"""Carries out the runs that a study lacks."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from sufo_core.corpus.study_file import Training
from sufo_core.pipeline.conclude import Outcome, conclude
from sufo_core.pipeline.jobs import Job, OutsideJob
from sufo_core.pipeline.models import Models
from sufo_core.pipeline.progress import Progress
from sufo_core.pipeline.saved_features import SavedFeaturesRun
from sufo_core.study.format import MAIN


class Work(Protocol):
    """A run to come. Making one raises SufoError for whatever would stop it."""

    known: dict[str, Any]  # for its record
    work: int  # what `finish` will pass to the progress bar

    def cost(self) -> float:
        """In proportion to its time, so that unlike runs share one bar."""

    def finish(self, folder: Path, progress: Progress) -> Outcome: ...


def checked_work(job: Job, models: Models, settings: Training, device: str) -> Work:
    if isinstance(job, OutsideJob) and job.trained.features:
        return SavedFeaturesRun(job, settings.select_by)
    pretrained = models.load(job.id.model)
    # These import torch, which a study of saved features can do without.
    from sufo_core.pipeline.checkpoints import CheckpointsRun
    from sufo_core.pipeline.own import OwnRun

    if isinstance(job, OutsideJob):
        return CheckpointsRun(job, pretrained, settings.select_by, device)
    return OwnRun(job, pretrained, settings, device)


def execute(folder: Path, jobs: list[tuple[Job, Work]], *, folds: bool, visible: bool) -> None:
    with closing(Progress(sum(work.cost() for _, work in jobs), visible=visible)) as progress:
        for number, (job, work) in enumerate(jobs, start=1):
            run = job.id
            title = f"[{number}/{len(jobs)}] {run.task}, {run.model}, seed {run.seed}"
            title += f", fold {run.fold}" if folds else ""
            title += f", {run.variant}" if run.variant != MAIN else ""
            progress.start_run(title, work.work, work.cost())
            record = conclude(folder, job, partial(work.finish, folder, progress), work.known)
            progress.end_run(f"{record.status} in {record.seconds:.0f} s on {record.device}")
