"""What the manifest says of a task."""

from sufo_core.config.tasks import Task
from sufo_core.reading.focus import Focus
from sufo_core.study.format import Key, Record


class TaskRecord(Record):
    labels: list[str]
    split_scheme: Key
    passages: Key
    learned_terms: list[str] = []  # the phrases that its reader goes by most
    evidence: Key | None = None

    def focus(self, task: Task) -> Focus:
        """The words that its finding stands near."""
        return Focus(tuple(task.focus), tuple(self.learned_terms))
