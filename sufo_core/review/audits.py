"""The random samples that leads have asked for. Each is a file that never changes."""

import random
from functools import reduce
from pathlib import Path
from typing import Self

from filelock import FileLock
from pydantic import ValidationError

from sufo_core.errors import SufoError
from sufo_core.files import write_atomically
from sufo_core.queue.entries import task_order
from sufo_core.review.history import study_events
from sufo_core.review.verdicts import finals
from sufo_core.study.format import Record
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study
from sufo_core.study.renames import Renames, read_renames
from sufo_core.tasks import CLASSIFICATION

AUDITS = "audits"
USUAL_SIZE = 60  # If none of them is wrong, under 6% of the rest are.


class Audit(Record):
    task: str
    revision: int  # of the study, whose names it uses
    frame: list[str]  # the reports that had no verdict when it began, in the queue's order
    sample: list[str]  # in the order drawn

    def renamed(self, renames: Renames) -> Self:
        frame, sample = (
            [renames.reports.get(one, one) for one in ids] for ids in (self.frame, self.sample)
        )
        task = renames.tasks.get(self.task, self.task)
        return self.model_copy(update={"task": task, "frame": frame, "sample": sample})


def task_audit(study: Study, task: str) -> Audit | None:
    """The task's latest. Some of its reports may have left the task since."""
    audits = (_read(study, path) for path in reversed(_files(study)))
    return next((audit for audit in audits if audit.task == task), None)


def draw_audit(study: Study, task: str, size: int = USUAL_SIZE) -> Audit:
    """Add so many reports, drawn at random from those without a verdict, to the task's audit.

    It begins anew where the task has unjudged reports that the earlier one could not have drawn.
    """
    if task not in study.settings.tasks or study.kind(task) is not CLASSIFICATION:
        raise SufoError(
            f"An audit needs a task with labels, and the study has none named {task!r}."
        )
    if size < 1:
        raise SufoError("An audit draws at least one report.")
    try:
        (study.folder / AUDITS).mkdir(exist_ok=True)
        with FileLock(study.folder / AUDITS / ".lock"):
            audit = _extended(study, task, size)
            number = max((int(path.stem) for path in _files(study)), default=0) + 1
            path = study.folder / AUDITS / f"{number:06}.json"
            write_atomically(path, audit.model_dump_json().encode())
    except OSError as error:
        raise SufoError(f"Cannot save the audit: {error.strerror}.") from None
    return audit


def _extended(study: Study, task: str, size: int) -> Audit:
    decided = finals(study, study_events(study)).items()
    judged = {one for (of, one), final in decided if of == task and not final.is_stale}
    every = dict.fromkeys([*task_order(study, task).index, *study.labels(task)])
    frame, sample = [one for one in every if one not in judged], []
    waiting = set(frame)
    if (earlier := task_audit(study, task)) and waiting <= set(earlier.frame):
        frame, sample = earlier.frame, list(earlier.sample)
    if not (waiting := waiting - set(sample)):
        raise SufoError("Every report of this task has a verdict, or is in the audit already.")
    # A report that was judged after the audit began must keep its chance, but it costs no read.
    others = sorted(set(frame) - set(sample))
    for report_id in random.SystemRandom().sample(others, len(others)):
        sample.append(report_id)
        if not (size := size - (report_id in waiting)):
            break
    return Audit(task=task, revision=study.manifest.revision, frame=frame, sample=sample)


def _files(study: Study) -> list[Path]:
    return sorted((study.folder / AUDITS).glob("[0-9]" * 6 + ".json"))


@per_study
def _read(study: Study, path: Path) -> Audit:
    try:
        audit = Audit.model_validate_json(path.read_bytes())
    except ValidationError:
        raise SufoError(f"{path} is damaged. Move it away, and draw the audit again.") from None
    revisions = range(audit.revision, study.manifest.revision)
    return reduce(Audit.renamed, (read_renames(study.folder, one) for one in revisions), audit)
