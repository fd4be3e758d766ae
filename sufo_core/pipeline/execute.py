"""Checks and carries out one run that a study lacks."""

from functools import partial
from pathlib import Path
from typing import Any, Protocol

from sufo_core.config.training import Training
from sufo_core.failures import cause
from sufo_core.pipeline.conclude import Outcome, conclude
from sufo_core.pipeline.jobs import Job, OutsideJob
from sufo_core.pipeline.models import Models
from sufo_core.pipeline.progress import Watcher
from sufo_core.pipeline.saved_features import SavedFeaturesRun
from sufo_core.study.cache import Cache
from sufo_core.study.format import MAIN, RUNS


class Work(Protocol):
    """A run to come. Making one raises SufoError for whatever would stop it."""

    known: dict[str, Any]  # for its record
    work: int  # what `finish` will pass to the progress bar

    def cost(self) -> float:
        """In proportion to its time, so that unlike runs share one bar."""

    def memory(self) -> float:
        """The bytes that it needs to run beside others, or infinity if it must run alone."""

    def finish(self, folder: Path, progress: Watcher) -> Outcome: ...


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


def carry_out(folder: Path, job: Job, work: Work, progress: Watcher) -> tuple[bool, str]:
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
