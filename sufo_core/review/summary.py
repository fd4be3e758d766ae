"""The review's result tables. Only those that ask for them hold notes."""

from collections import Counter
from collections.abc import Mapping

import pandas as pd

from sufo_core.config.categories import COUNT_COLUMNS, ERRORS, NO_VALUE
from sufo_core.review.event import Event
from sufo_core.review.history import study_events
from sufo_core.review.reading_list import reading_list
from sufo_core.review.session import Review
from sufo_core.review.verdicts import (
    REVIEWED,
    STALE,
    UNRESOLVED,
    Final,
    finals,
    is_current,
    standing,
)
from sufo_core.study.flags import flagged_reports
from sufo_core.study.reader import Study

KEY = ["task", "report_id"]
ANSWER_COLUMNS = ["category", "category_name", "hard_outlier", "corrected_label", "reviewed_label"]
FINAL_COLUMNS = [
    *(*KEY, "review", *ANSWER_COLUMNS, "decided_by", "reviewer", "reviewed_at", "answers", "note"),
]
EVENT_COLUMNS = [
    *(*KEY, "position", "time", "reviewer", "kind", "state", *ANSWER_COLUMNS, "previous_answer"),
    *("shown_prediction", "shown_reason", "shown_hint", "shown_verdicts", "blind", "listed_as"),
    *("text_hash", "event_id", "replaces", "undoes", "note"),
]


def study_finals(study: Study) -> dict[tuple[str, str], Final]:
    return finals(study, study_events(study))


def verdicts(study: Study) -> pd.DataFrame:
    """Each reviewer's standing verdicts."""
    rows = [
        {"task": event.task, "report_id": event.report_id, **_answer(event)}
        | {"review": REVIEWED if is_current(study, event) else STALE}
        | {"reviewer": event.reviewer, "reviewed_at": _when(event)}
        for event in standing(study_events(study))
        if event.kind == "verdict"
    ]
    columns = [*KEY, "review", *ANSWER_COLUMNS, "reviewer", "reviewed_at"]
    return pd.DataFrame(rows, columns=columns, dtype="str")


def final_verdicts(study: Study, *, notes: bool = False) -> pd.DataFrame:
    """Each judged report's final verdict, or that its reviewers differ."""
    rows = []
    for (task, report_id), final in study_finals(study).items():
        ruled = [final.deciding] if final.deciding and final.decided_by == "adjudication" else []
        everyone = [*final.verdicts, *ruled]
        noted = [event for event in everyone if event.note]
        rows.append(
            {"task": task, "report_id": report_id, "review": final.review}
            | (_answer(final.deciding) if final.deciding else {})
            | {
                "decided_by": final.decided_by,
                "reviewer": "; ".join(event.reviewer for event in ruled or everyone),
                "reviewed_at": max(map(_when, everyone)),
                "answers": "; ".join(
                    f"{event.reviewer}: {event.answer}" for event in final.verdicts
                ),
                "note": "\n".join(
                    f"{e.reviewer}: {e.note}" if everyone[1:] else e.note for e in noted
                ),
            }
        )
    table = pd.DataFrame(rows, columns=FINAL_COLUMNS, dtype="str").fillna("")
    return table if notes else table.drop(columns="note")


def events(study: Study, *, notes: bool = False) -> pd.DataFrame:
    """The whole history of the review: who did what and when, what they saw and what it changed."""
    stored = study_events(study)
    by_id = {event.event_id: event for event in stored}
    undone, stands = {event.undoes for event in stored}, set(standing(stored))

    def state(event: Event) -> str:
        if event.event_id in undone:
            return "undone"
        if event.category is None:
            return ""
        return (
            "replaced" if event not in stands else "stands" if is_current(study, event) else STALE
        )

    rows = []
    for position, event in enumerate(stored):
        previous = by_id.get(event.replaces or event.undoes or "")
        rows.append(
            vars(event)
            | _answer(event)
            | {"position": position, "time": _when(event), "state": state(event)}
            | {"blind": _yes_or_no(event.blind), "previous_answer": previous and previous.answer}
        )
    table = pd.DataFrame(rows, columns=EVENT_COLUMNS).fillna("").astype("str")
    return table.astype({"position": int}).drop(columns=[] if notes else "note")


def progress(study: Study) -> pd.DataFrame:
    """How much of each task's queue has a verdict from anyone."""
    decided = study_finals(study)
    rows = []
    for task in study.settings.tasks:
        # A queue may have shrunk since, and finished work stays counted.
        earlier = (
            report_id
            for (own, report_id), final in decided.items()
            if own == task and not final.is_stale
            if any(event.listed_as != "unlisted" for event in final.verdicts)
        )
        listed = list(dict.fromkeys([*reading_list(study, task).index.tolist(), *earlier]))
        counts = _count(decided, task, listed)
        rows.append((task, len(listed), counts["reviewed"], counts["hard"], counts[UNRESOLVED]))
    return pd.DataFrame(rows, columns=["task", "queued", "reviewed", "hard", UNRESOLVED])


def reviewers(study: Study) -> pd.DataFrame:
    """Each reviewer's own progress on each task."""
    latest = {
        (event.task, event.who): event
        for event in study_events(study)
        if event.kind in ("verdict", "skip") and event.task in study.settings.tasks
    }
    rows = []
    for (task, _), last in sorted(latest.items()):
        own = Review(study, task, last.reviewer)
        counts = len(own.queue), own.reviewed, len(own.skipped), len(own.unseen), len(own.stale)
        rows.append((task, own.reviewer, *counts, len(own.verdicts) - own.reviewed, _when(last)))
    columns = ["queued", "reviewed", "skipped", "unseen", STALE, "beyond_queue", "last_active"]
    return pd.DataFrame(rows, columns=["task", "reviewer", *columns])


def hard_outliers(study: Study) -> pd.DataFrame:
    """Each model's training outliers, counted by the final verdict's category."""
    decided = study_finals(study)
    codes = [code for code in category_names(study) if code not in ERRORS]
    rows = []
    for task in study.settings.tasks:
        for model, flagged in flagged_reports(study, task).items():
            counts = _count(decided, task, list(flagged))
            rows.append(
                (
                    task,
                    model,
                    len(flagged),
                    *(counts[name] for name in (*COUNT_COLUMNS[3:], *codes)),
                )
            )
    return pd.DataFrame(rows, columns=[*COUNT_COLUMNS, *codes])


def category_names(study: Study) -> dict[str, str]:
    """By code: the study's categories, then any that it has dropped since they were given."""
    names = {code: own.name for code, own in study.categories().items()}
    for event in standing(study_events(study)):
        names.setdefault(str(event.category), str(event.category_name))
    return names


def _count(decided: Mapping[tuple[str, str], Final], task: str, ids: list[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for final in filter(None, (decided.get((task, report_id)) for report_id in ids)):
        if not final.is_stale:
            event = final.deciding
            counts.update(["reviewed", str(event.category) if event else UNRESOLVED])
            counts["hard"] += bool(event and event.hard)
    return counts


def _answer(event: Event) -> dict[str, str]:
    corrected = "(no value)" if event.corrected_label == NO_VALUE else event.corrected_label
    values = event.category, event.category_name, _yes_or_no(event.hard), corrected
    return dict(
        zip(ANSWER_COLUMNS, (*(value or "" for value in values), event.shown_label), strict=True)
    )


def _yes_or_no(answer: bool | None) -> str:
    return {True: "yes", False: "no", None: ""}[answer]


def _when(event: Event) -> str:
    return f"{event.time:%Y-%m-%dT%H:%M:%SZ}"
