"""From the store's events to the verdicts that stand."""

from collections.abc import Iterable, Sequence

import pandas as pd

from sufo_core.review.categories import CATEGORIES, HARD_CODES, NO_VALUE
from sufo_core.review.queue import task_queue
from sufo_core.review.store import Event, VerdictStore
from sufo_core.study.flags import flagged_reports
from sufo_core.study.reader import Study

COLUMNS = [
    *("task", "report_id", "review", "category", "category_name", "hard_outlier"),
    *("corrected_label", "reviewed_label", "reviewer", "reviewed_at", "note"),
]


def in_force(events: Sequence[Event]) -> list[Event]:
    """The verdicts and skips that were not undone, oldest first."""
    undone = {event.undoes for event in events}
    return [event for event in events if event.kind != "undo" and event.event_id not in undone]


def latest_verdicts(events: Iterable[Event]) -> list[Event]:
    """Of events in force, each reviewer's last verdict on each report and task."""
    verdicts = (event for event in events if event.kind == "verdict")
    return list({(e.reviewer, e.task, e.report_id): e for e in verdicts}.values())


def still_true(study: Study, events: Iterable[Event]) -> list[Event]:
    """The events whose report reads as it did, with its label unchanged or as they corrected it."""
    return [
        event
        for event in events
        if study.text_hashes.get(event.report_id) == event.text_hash
        and event.task in study.settings.tasks
        and study.labels(event.task).get(event.report_id, NO_VALUE)
        in (event.shown_label, event.corrected_label)
    ]


def verdicts_with_notes(study: Study) -> pd.DataFrame:
    latest = latest_verdicts(in_force(VerdictStore(study.folder).events()))
    fresh = set(still_true(study, latest))
    rows = []
    for event in latest:
        category = CATEGORIES[str(event.category)]
        corrected = "(no value)" if event.corrected_label == NO_VALUE else event.corrected_label
        rows.append(
            (
                *(event.task, event.report_id, "reviewed" if event in fresh else "stale"),
                *(
                    category.code,
                    category.name,
                    {True: "yes", False: "no", None: ""}[category.hard],
                ),
                *(corrected or "", event.shown_label, event.reviewer),
                *(f"{event.time:%Y-%m-%dT%H:%M:%SZ}", event.note),
            )
        )
    return pd.DataFrame(rows, columns=COLUMNS, dtype="str")


def verdicts(study: Study) -> pd.DataFrame:
    """Each reviewer's standing verdicts, without their notes."""
    return verdicts_with_notes(study).drop(columns="note")


def progress(study: Study) -> pd.DataFrame:
    """How much of each task's queue has a verdict from anyone."""
    given = verdicts(study).query("review == 'reviewed'")
    rows = []
    for task in study.settings.tasks:
        queued = set(task_queue(study, task)["report_id"])
        mine = given[(given["task"] == task) & given["report_id"].isin(queued)]
        hard = mine[mine["hard_outlier"] == "yes"]
        rows.append((task, len(queued), mine["report_id"].nunique(), hard["report_id"].nunique()))
    return pd.DataFrame(rows, columns=["task", "queued", "reviewed", "hard"])


def hard_outliers(study: Study) -> pd.DataFrame:
    """Each model's training outliers, counted by the reviewers' category."""
    given = verdicts(study).query("review == 'reviewed'")
    codes = [*CATEGORIES, "disputed"]
    rows = []
    for task in study.settings.tasks:
        answers = given[given["task"] == task].groupby("report_id")["category"]
        agreed = answers.first().where(answers.nunique() == 1, "disputed")
        for model, flagged in flagged_reports(study, task).items():
            found = agreed[agreed.index.isin(flagged)].tolist()
            hard = sum(map(found.count, HARD_CODES))
            rows.append((task, model, len(flagged), len(found), hard, *map(found.count, codes)))
    return pd.DataFrame(rows, columns=["task", "model", "flagged", "reviewed", "hard", *codes])
