"""From the store's events to the verdicts that stand, and to each report's final one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sufo_core.config.categories import CANNOT_JUDGE, CLEAR, NO_VALUE
from sufo_core.corpus.labels import label_key
from sufo_core.review.event import Event
from sufo_core.study.cells import study_state
from sufo_core.study.reader import Study
from sufo_core.study.renames import TableState

REVIEWED, UNRESOLVED, STALE = "reviewed", "unresolved", "stale"


@dataclass(frozen=True)
class Final:
    """Where the review of one report for one task stands."""

    verdicts: list[Event]  # one a reviewer
    deciding: Event | None  # None while they differ
    is_stale: bool

    @property
    def review(self) -> str:
        return STALE if self.is_stale else REVIEWED if self.deciding else UNRESOLVED

    @property
    def is_disputed(self) -> bool:
        """Reviewers differ, or did until a lead ruled."""
        return not self.is_stale and (not self.deciding or self.deciding.kind == "adjudication")

    @property
    def objections(self) -> list[Event]:
        """The verdicts against the ruling that its lead has not seen."""
        ruling = self.deciding
        if self.is_stale or ruling is None or ruling.kind != "adjudication":
            return []
        seen = (ruling.shown_verdicts or "").split()
        unseen = (event for event in _opinions(self.verdicts) if event.event_id not in seen)
        return [event for event in unseen if not _unanimous([ruling, event])]

    @property
    def awaits_ruling(self) -> bool:
        return self.is_disputed and (self.deciding is None or bool(self.objections))

    @property
    def decided_by(self) -> str:
        if self.deciding is None:
            return ""
        if self.deciding.kind == "adjudication":
            return "adjudication"
        return "agreement" if len(_opinions(self.verdicts)) > 1 else "one reviewer"


def in_force(events: Sequence[Event]) -> list[Event]:
    """Those that were not undone, oldest first."""
    undone = {event.undoes for event in events}
    return [event for event in events if event.kind != "undo" and event.event_id not in undone]


def standing(events: Sequence[Event]) -> list[Event]:
    """On each report and task: each reviewer's last verdict, and the last adjudication."""
    decisions = (event for event in in_force(events) if event.kind != "skip")
    return list({slot(event): event for event in decisions}.values())


def slot(event: Event) -> tuple[str, str, str | None]:
    """A decision replaces the last one in its slot. All leads share one for adjudications."""
    return event.task, event.report_id, None if event.kind == "adjudication" else event.who


def is_current(study: Study, event: Event) -> bool:
    return holds_for(study_state(study), event)


def holds_for(table: TableState, event: Event) -> bool:
    """Whether its report reads as it did, with the label unchanged or as the event corrects it."""
    if table.text_hashes.get(event.report_id) != event.text_hash or event.task not in table.labels:
        return False
    label = table.labels[event.task].get(event.report_id, NO_VALUE)
    return label == event.shown_label or is_applied(table, event)


def is_applied(table: TableState, event: Event) -> bool:
    """Whether the table has the label that the event corrects it to."""
    label = table.labels.get(event.task, {}).get(event.report_id, NO_VALUE)
    return event.corrected_label is not None and label_key(label) == label_key(
        event.corrected_label
    )


def finals(study: Study, events: Sequence[Event]) -> dict[tuple[str, str], Final]:
    """By task and report id. docs/researcher/team.md gives the rule."""
    found = {}
    for key, decisions in standing_by_report(events).items():
        current = [event for event in decisions if is_current(study, event)]
        found[key] = decide(current or decisions, is_stale=not current)
    return found


def standing_by_report(events: Sequence[Event]) -> dict[tuple[str, str], list[Event]]:
    by_report = defaultdict(list)
    for event in standing(events):
        by_report[event.task, event.report_id].append(event)
    return by_report


def decide(decisions: list[Event], *, is_stale: bool = False) -> Final:
    verdicts = [event for event in decisions if event.kind == "verdict"]
    ruling = next((event for event in decisions if event.kind == "adjudication"), None)
    return Final(verdicts, ruling or _unanimous(verdicts), is_stale)


def _opinions(verdicts: Iterable[Event]) -> list[Event]:
    return [event for event in verdicts if event.category != CANNOT_JUDGE]


def _unanimous(verdicts: list[Event]) -> Event | None:
    opinions = _opinions(verdicts) or verdicts
    # To find a corrected label right is to agree with its correction.
    corrected = {event.corrected_label for event in opinions}
    own = [e for e in opinions if not (e.category == CLEAR and e.shown_label in corrected)]
    # Two reviewers may spell a new label in two ways.
    answers = {(event.category, label_key(event.corrected_label or "")) for event in own}
    return max(own, key=lambda event: event.time) if len(answers) == 1 else None
