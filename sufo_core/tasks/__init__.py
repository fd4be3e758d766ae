"""The kinds of task. Whatever differs between them is asked of the kind."""

from sufo_core.config.tasks import Task
from sufo_core.tasks.classification import CLASSIFICATION
from sufo_core.tasks.kind import TaskKind
from sufo_core.tasks.similarity import SIMILARITY

__all__ = ["CLASSIFICATION", "KINDS", "SIMILARITY", "TaskKind", "kind_of"]

KINDS = CLASSIFICATION, SIMILARITY


def kind_of(task: Task) -> TaskKind:
    return SIMILARITY if task.score else CLASSIFICATION
