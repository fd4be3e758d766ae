"""One reviewer's way through one task's queue."""

from dataclasses import replace
from typing import Literal

from sufo_core.errors import SufoError
from sufo_core.review.categories import CATEGORIES, NO_VALUE, WRONG_LABEL
from sufo_core.review.queue import task_queue
from sufo_core.review.store import Event, VerdictStore
from sufo_core.review.verdicts import in_force, latest_verdicts, still_true
from sufo_core.study.reader import Study

MAX_NOTE_CHARACTERS = 5000
MAX_NAME_CHARACTERS = 80


def reviewer_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not 0 < len(name) <= MAX_NAME_CHARACTERS:
        raise SufoError(f"A reviewer needs a name, of at most {MAX_NAME_CHARACTERS} characters.")
    return name


class Review:
    """Reads the store once, then follows its own saves."""

    def __init__(self, study: Study, task: str, reviewer: str) -> None:
        self.study, self.task, self.reviewer = study, task, reviewer_name(reviewer)
        self.queue = task_queue(study, task).set_index("report_id")
        self._store = VerdictStore(study.folder)
        self._events = [
            event
            for event in self._store.events()
            if event.task == task and event.reviewer.casefold() == self.reviewer.casefold()
        ]
        if self._events:
            self.reviewer = self._events[0].reviewer
        self._settle()

    @property
    def unseen(self) -> list[str]:
        seen = self.verdicts.keys() | set(self.skipped)
        return [report_id for report_id in self.queue.index.tolist() if report_id not in seen]

    @property
    def reviewed(self) -> int:
        return int(self.queue.index.isin(list(self.verdicts)).sum())

    def suggestion(self, report_id: str) -> str | None:
        return self.queue["suggested_label"].get(report_id) or None

    def judge(
        self,
        report_id: str,
        category: str,
        *,
        corrected_label: str | None = None,
        note: str = "",
        event_id: str | None = None,
    ) -> None:
        event = self._event("verdict", report_id, note)
        if category not in CATEGORIES:
            raise SufoError(f"A verdict is one of: {', '.join(CATEGORIES)}.")
        others = {*self.study.label_names(self.task), NO_VALUE} - {event.shown_label}
        if corrected_label not in (others if category == WRONG_LABEL else {None}):
            raise SufoError("A wrong label, and no other verdict, takes another label or no value.")
        self._save(replace(event, category=category, corrected_label=corrected_label), event_id)

    def skip(self, report_id: str, *, note: str = "", event_id: str | None = None) -> None:
        self._save(self._event("skip", report_id, note), event_id)

    def undo(self, undoes: str, *, event_id: str | None = None) -> Event:
        """Take back one of this reviewer's events, and return it."""
        target = next((event for event in self._events if event.event_id == undoes), None)
        if target is None:
            raise SufoError("There is nothing to undo.")
        self._save(replace(self._event("undo", target.report_id, ""), undoes=undoes), event_id)
        return target

    def _event(self, kind: Literal["verdict", "skip", "undo"], report_id: str, note: str) -> Event:
        label = self.study.labels(self.task).get(report_id)
        if label is None:
            raise SufoError("That report is not part of this task.")
        if len(note) > MAX_NOTE_CHARACTERS:
            raise SufoError(f"A note holds at most {MAX_NOTE_CHARACTERS} characters.")
        return Event(
            kind=kind,
            reviewer=self.reviewer,
            task=self.task,
            report_id=report_id,
            text_hash=self.study.text_hashes[report_id],
            shown_label=label,
            shown_prediction=self.suggestion(report_id),
            note=note.strip(),
        )

    def _save(self, event: Event, event_id: str | None) -> None:
        event = replace(event, event_id=event_id or event.event_id)
        self._store.append(event)
        if all(known.event_id != event.event_id for known in self._events):
            self._events.append(event)
        self._settle()

    def _settle(self) -> None:
        labels = self.study.labels(self.task)
        standing = in_force(self._events)
        current = [event for event in still_true(self.study, standing) if event.report_id in labels]
        self.last = current[-1] if current else None
        self.verdicts = {
            event.report_id: event for event in still_true(self.study, latest_verdicts(standing))
        }
        self.notes = {event.report_id: event.note for event in current}
        # Skipping a report again sends it to the back.
        newest_first = (event.report_id for event in reversed(current) if event.kind == "skip")
        skips = reversed(dict.fromkeys(newest_first))
        self.skipped = [report_id for report_id in skips if report_id not in self.verdicts]
