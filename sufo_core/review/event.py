"""One thing that a reviewer did, with what they were shown."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal
from uuid import uuid4

Kind = Literal["verdict", "adjudication", "skip", "undo"]
Listing = Literal["flagged", "control", "audit", "unlisted"]


@dataclass(frozen=True)
class Event:
    kind: Kind
    reviewer: str
    task: str
    report_id: str
    text_hash: str
    shown_label: str
    shown_prediction: str | None = None
    shown_reason: str | None = None
    shown_hint: str | None = None
    shown_verdicts: str | None = None  # the ids of the events that an adjudicator saw
    blind: bool = False
    listed_as: Listing = "unlisted"
    category: str | None = None
    # As the category stood then: a study may later rename or drop one of its own.
    category_name: str | None = None
    hard: bool | None = None
    corrected_label: str | None = None
    note: str = ""
    undoes: str | None = None
    replaces: str | None = None
    batch: str = ""  # of new reports, or none for the study's own
    revision: int = 0  # of the study, whose names it uses
    event_id: str = field(default_factory=lambda: uuid4().hex)
    time: datetime = field(default_factory=lambda: datetime.now(UTC).replace(tzinfo=None))

    @property
    def who(self) -> str:
        """The same for one name in any letter case."""
        return self.reviewer.casefold()

    @property
    def answer(self) -> str:
        """In words."""
        if self.corrected_label is None:
            return self.category_name or "skipped"
        return f"{self.category_name}, should be {self.corrected_label or 'no value'}"
