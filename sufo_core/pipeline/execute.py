"""Carries out the runs that a study lacks."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from sufo_core.config.training import Training
from sufo_core.failures import cause
from sufo_core.pipeline.conclude import Outcome, conclude
from sufo_core.pipeline.jobs import Job, OutsideJob
from sufo_core.pipeline.models import Models
from sufo_core.pipeline.progress import Progress
from sufo_core.pipeline.saved_features import SavedFeaturesRun
from sufo_core.study.cache import Cache
from sufo_core.study.format import MAIN, RUNS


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


def execute(folder: Path, jobs: Sequence[tuple[Job, Work]], *, visible: bool) -> list[str]:
    """One after another. Returns a line for each run that failed."""
    failures = []
    total = sum(work.cost() for _, work in jobs)
    with closing(Progress(total, visible=visible, folder=folder)) as progress:
        for number, (job, work) in enumerate(jobs, start=1):
            progress.start_run(f"[{number}/{len(jobs)}] {title(job)}", work.work, work.cost())
            succeeded, ending = carry_out(folder, job, work, progress)
            progress.end_run(ending)
            failures += [] if succeeded else [f"{title(job)}: {ending}"]
    return failures


def carry_out(folder: Path, job: Job, work: Work, progress: Progress) -> tuple[bool, str]:
    """Whether the run is now in the study, and how it ended. A full disk stops them all."""
    # A cluster may hand a run out again while its first worker is still at it.
    with Cache(folder, job.id.key).lock():
        if (folder / RUNS / job.id.key).exists():
            return True, "done by another worker"
        try:
            record = conclude(folder, job, partial(work.finish, folder, progress), work.known)
        except OSError:
            raise
        except Exception as error:  # Whatever stops one model must not cost the others.
            return False, f"failed ({cause(error, folder)})"
    return True, f"{record.status} in {record.seconds:.0f} s on {record.device}"


def title(job: Job) -> str:
    run = job.id
    words = [run.task, run.model, f"seed {run.seed}", *([f"fold {run.fold}"] * job.case.is_fold)]
    return ", ".join(words + [run.variant] * (run.variant != MAIN))
