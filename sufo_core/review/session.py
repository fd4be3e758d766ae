"""One reviewer's way through one task, or a lead's through its disagreements."""

from collections import Counter
from dataclasses import replace

from sufo_core.config.categories import NO_VALUE, WRONG_LABEL, Category
from sufo_core.corpus.labels import MAX_LABEL_CHARACTERS, label_key, numbers_first
from sufo_core.errors import SufoError
from sufo_core.queue.entries import NOT_FLAGGED, task_order
from sufo_core.review.event import Event, Kind, Listing
from sufo_core.review.history import followed, study_events
from sufo_core.review.reading_list import AUDIT, CONTROL, reading_list
from sufo_core.review.store import VerdictStore
from sufo_core.review.verdicts import finals, in_force, is_current, slot, standing
from sufo_core.study.batch_view import SPOT_CHECK, batch_name
from sufo_core.study.cells import study_state
from sufo_core.study.manifest import read_manifest
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study

MAX_NOTE_CHARACTERS = 5000
MAX_NAME_CHARACTERS = 254


class ConflictError(SufoError):
    """The decision would replace one that its maker has not seen."""


def reviewer_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not 0 < len(name) <= MAX_NAME_CHARACTERS:
        raise SufoError(f"A reviewer needs a name, of at most {MAX_NAME_CHARACTERS} characters.")
    return name


@per_study
def table_labels(study: Study, task: str) -> list[str]:
    """The task's labels, and then those of its column that are too rare to use or excluded."""
    every = sorted(set(study_state(study).labels[task].values()) - {NO_VALUE}, key=numbers_first)
    spellings: dict[str, str] = {}
    for label in (*study.label_names(task), *every):
        spellings.setdefault(label_key(label), label)
    return list(spellings.values())


def known_reviewers(study: Study) -> dict[str, int]:
    """By name as first given, how many decisions of each stand."""
    events = study_events(study)
    counts = Counter(event.who for event in standing(events))
    names = {event.who: event.reviewer for event in reversed(events)}
    return {names[who]: counts[who] for who in sorted(names)}


class Review:
    """Knows the store as it was when this was made or last saved, and nobody else's verdicts."""

    kind: Kind = "verdict"

    def __init__(self, study: Study, task: str, reviewer: str) -> None:
        if task not in study.settings.tasks:
            raise SufoError("That task is no longer part of the study.")
        self.study, self.task, self.reviewer = study, task, reviewer_name(reviewer)
        self.is_blind = study.settings.review.blind
        self.categories = study.categories(task)
        self.listed = reading_list(study, task)
        self._store = VerdictStore(study.folder)
        self._settle()

    @property
    def queue(self) -> list[str]:
        """Their list, with any report that they judged while it was listed, or that has changed."""
        earlier = (one for one, event in self.verdicts.items() if event.listed_as != "unlisted")
        return list(dict.fromkeys([*self.stale, *self.listed.index.tolist(), *earlier]))

    @property
    def unseen(self) -> list[str]:
        return [one for one in self.queue if one not in self.verdicts and one not in self.skipped]

    @property
    def reviewed(self) -> int:
        return sum(report_id in self.verdicts for report_id in self.queue)

    def suggestion(self, report_id: str) -> str | None:
        return self._shown(report_id, "suggested_label")

    def reason(self, report_id: str) -> str | None:
        return self._shown(report_id, "reason") or (None if self.is_blind else NOT_FLAGGED)

    def hint(self, report_id: str) -> str | None:
        """The code of the likely category."""
        return self._shown(report_id, "hint")

    def is_outlier(self, report_id: str) -> bool:
        return self._shown(report_id, "flagged_by") is not None

    def offered(self, report_id: str) -> list[Category]:
        """Of a pair's causes of error, only those that fit its direction."""
        way = self._shown(report_id, "status")
        return [one for one in self.categories.values() if not way or one.only in ("", way)]

    def others(self, report_id: str) -> list[Event]:
        """The verdicts of other people that are shown with a report."""
        return []

    def objections(self, report_id: str) -> list[Event]:
        """Those of them that came after a ruling, and against it."""
        return []

    def earlier(self, report_id: str) -> Event | None:
        """The decision that a new one would replace."""
        return self.verdicts.get(report_id) or self.stale.get(report_id)

    def judge(
        self,
        report_id: str,
        category: str,
        *,
        corrected_label: str | None = None,
        note: str = "",
        event_id: str | None = None,
        replaces: str | None = None,
    ) -> None:
        """`replaces` is the id of the earlier decision that was on show, or "" for none."""
        event = self._event(self.kind, report_id, note)
        if category not in self.categories:
            raise SufoError(f"A verdict is one of: {', '.join(self.categories)}.")
        if (category == WRONG_LABEL) != (corrected_label is not None):
            raise SufoError("A wrong label, and no other verdict, takes another label or no value.")
        if corrected_label is not None:
            corrected_label = self._right_label(corrected_label, event.shown_label)
        if replaces is None and (earlier := self.earlier(report_id)):
            replaces = earlier.event_id
        event = replace(
            event,
            category=category,
            category_name=self.categories[category].name,
            hard=self.categories[category].hard,
            corrected_label=corrected_label,
            replaces=replaces or None,
        )
        self._save(event, event_id)

    def skip(self, report_id: str, *, note: str = "", event_id: str | None = None) -> None:
        self._save(self._event("skip", report_id, note), event_id)

    def undo(self, undoes: str, *, event_id: str | None = None) -> Event:
        """Take back one of this reviewer's events, and return it."""
        target = next((event for event in self._own if event.event_id == undoes), None)
        if target is None:
            raise SufoError("There is nothing to undo.")
        self._save(replace(self._event("undo", target.report_id, ""), undoes=undoes), event_id)
        return target

    def _shown(self, report_id: str, column: str) -> str | None:
        """A cell of the report's entry, in their list or beyond it, unless the review is blind."""
        if self.is_blind:
            return None
        entries = (
            self.listed if report_id in self.listed.index else task_order(self.study, self.task)
        )
        return entries[column].get(report_id) or None

    def _right_label(self, typed: str, shown: str) -> str:
        """As the table spells it, unless it is new to the table."""
        label = " ".join(typed.encode(errors="replace").decode().split())
        if len(label) > MAX_LABEL_CHARACTERS:
            raise SufoError(f"A label holds at most {MAX_LABEL_CHARACTERS} characters.")
        if label_key(label) == label_key(shown):
            raise SufoError("That is the recorded label. Give another, or no value.")
        known = {label_key(one): one for one in table_labels(self.study, self.task)}
        return known.get(label_key(label), label)

    def _event(self, kind: Kind, report_id: str, note: str) -> Event:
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
            shown_reason=self.reason(report_id),
            shown_hint=self.hint(report_id),
            shown_verdicts=" ".join(other.event_id for other in self.others(report_id)) or None,
            blind=self.is_blind,
            batch=batch_name(self.study),
            revision=self.study.manifest.revision,
            listed_as=self._listed_as(report_id),
            note=note.strip().encode(errors="replace").decode(),
        )

    def _listed_as(self, report_id: str) -> Listing:
        if report_id not in self.listed.index:
            return "unlisted"
        status = self.listed.at[report_id, "status"]
        at_random: dict[str, Listing] = {CONTROL: "control", AUDIT: "audit", SPOT_CHECK: "audit"}
        return at_random.get(str(status), "flagged")

    def _save(self, event: Event, event_id: str | None) -> None:
        def replaces_what_was_seen(events: list[Event]) -> None:
            if read_manifest(self.study.folder).id != self.study.manifest.id:
                raise SufoError("Another study has taken this one's folder.")
            same = [one for one in followed(self.study, events) if one.report_id == event.report_id]
            last = next((other for other in standing(same) if slot(other) == slot(event)), None)
            if event.kind == self.kind and last and last.event_id != event.replaces:
                where = "in another tab" if last.who == event.who else f"by {last.reviewer}"
                raise ConflictError(f"This report has just been judged {where}: {last.answer}.")

        try:
            self._store.append(
                replace(event, event_id=event_id or event.event_id), replaces_what_was_seen
            )
        except ConflictError:
            self._settle()
            raise
        self._settle()

    def _settle(self) -> None:
        labels, who = self.study.labels(self.task), self.reviewer.casefold()
        every = study_events(self.study)
        anywhere = [event for event in every if event.who == who]
        self.reviewer = anywhere[0].reviewer if anywhere else self.reviewer
        events = [event for event in every if event.task == self.task]
        own = [event for event in anywhere if event.task == self.task]
        self._own = [event for event in own if self._is_of_this_desk(event)]
        self.verdicts: dict[str, Event] = {}
        self.stale: dict[str, Event] = {}
        for event in standing(self._decisions(events, own)):
            if event.kind == self.kind and event.report_id in labels:
                (self.verdicts if self._is_settled(event) else self.stale)[event.report_id] = event
        done = [
            event
            for event in in_force(anywhere)
            if self._is_of_this_desk(event)
            and is_current(self.study, event)
            and event.report_id in self.study.labels(event.task)
        ]
        self.last = done[-1] if done else None  # on any task: it is what undo takes back
        current = [event for event in done if event.task == self.task]
        self.notes = {one: event.note for one, event in self.stale.items()}
        self.notes |= {event.report_id: event.note for event in current}
        skips = (event.report_id for event in current if event.kind == "skip")
        self.skipped = dict.fromkeys(one for one in skips if one not in self.verdicts)

    def _decisions(self, events: list[Event], own: list[Event]) -> list[Event]:
        return own

    def _is_settled(self, event: Event) -> bool:
        return is_current(self.study, event)

    def _is_of_this_desk(self, event: Event) -> bool:
        return event.kind in ("verdict", "skip")


class Adjudication(Review):
    """A lead's rulings on the reports that reviewers differ on. There is no skipping."""

    kind: Kind = "adjudication"

    @property
    def queue(self) -> list[str]:
        return self._disputed

    def others(self, report_id: str) -> list[Event]:
        final = self._finals.get((self.task, report_id))
        return final.verdicts if final else []

    def skip(self, report_id: str, *, note: str = "", event_id: str | None = None) -> None:
        raise SufoError("A disagreement stays unresolved until it is ruled on.")

    def _decisions(self, events: list[Event], own: list[Event]) -> list[Event]:
        self._finals = finals(self.study, events)
        self._disputed = [
            report_id
            for (_, report_id), final in self._finals.items()
            if report_id in self.study.labels(self.task) and final.is_disputed
        ]
        return events

    def objections(self, report_id: str) -> list[Event]:
        final = self._finals.get((self.task, report_id))
        return final.objections if final else []

    def _is_settled(self, event: Event) -> bool:
        return is_current(self.study, event) and not self.objections(event.report_id)

    def _is_of_this_desk(self, event: Event) -> bool:
        return event.kind == self.kind


def task_to_continue(kind: type[Review], study: Study, reviewer: str) -> str:
    """The task that the reviewer was last at, or the next that has reports left for them."""
    tasks = list(study.settings.tasks)
    last = kind(study, tasks[0], reviewer).last
    at = tasks.index(last.task) if last else 0
    waiting = (task for task in tasks[at:] + tasks[:at] if kind(study, task, reviewer).unseen)
    return next(waiting, tasks[at])
