"""What an export's columns and codes mean, for whoever opens it without the manual."""

from collections.abc import Iterable

import pandas as pd

from sufo_core.review.summary import category_names
from sufo_core.study.reader import Study

COLUMNS = {
    "task": "The label column that was reviewed.",
    "rank": "The report's place in the queue; blank for one that is not in it.",
    "report_id": "As in the study's table.",
    "label": "The label now recorded.",
    "suggested_label": "A label that is probably the right one instead, or a pair's score.",
    "reason": "Why the report was queued.",
    "hint": "The category that the evidence points to. It is no verdict.",
    "status": "By the rectangles: outlier, misplaced or inside. For a pair's score: over- or "
    "under-predicted. A control is an unqueued report mixed into a blind review, and "
    "audit marks one that was drawn at random.",
    "flagged_by": "The models whose rectangles flagged the report.",
    "flagged_runs": "In how many runs they did.",
    "review": "reviewed; unresolved: reviewers differ; stale: the text or label has changed "
    "since; skipped; unseen.",
    "category": "The verdict's code; see the categories below.",
    "category_name": "The verdict as the reviewer saw it.",
    "hard_outlier": "Whether that category makes the report a hard outlier.",
    "corrected_label": "For a wrong label: the right one, or (no value).",
    "reviewed_label": "The label that the reviewer saw, as the table now spells it.",
    "decided_by": "one reviewer; agreement of all who gave an opinion; or a lead's adjudication.",
    "reviewer": "Who gave it.",
    "reviewed_at": "The time of the last verdict, in UTC.",
    "answers": "Each reviewer's own answer.",
    "position": "The event's place in the history, from 0.",
    "time": "In UTC.",
    "kind": "verdict, adjudication, skip or undo.",
    "state": "stands, replaced, undone, or stale: the text or label has changed since.",
    "previous_answer": "The answer that the event replaced or undid.",
    "shown_prediction": "The label that was suggested on the page.",
    "shown_reason": "The reason for queueing that was on the page.",
    "shown_hint": "The category that was hinted at on the page.",
    "shown_verdicts": "The ids of the verdicts that an adjudicator saw.",
    "blind": "Whether the study was blind at the time.",
    "listed_as": "flagged, control, audit or unlisted, at the time.",
    "text_hash": "Stands for the text that was shown.",
    "event_id": "Unique to the event.",
    "replaces": "The id of the decision that it revises.",
    "undoes": "The id of the event that it takes back.",
    "note": "What reviewers typed. It may identify a patient.",
    "text": "The report, as it is now. A text too long for one cell goes on in the next columns.",
}
SHEETS = {
    "Verdicts": "A row for each report and task that is queued, judged or skipped.",
    "History": "A row for each thing that a reviewer did, also if it was undone or replaced.",
    "Categories by model": "Counts only the training reports that a model flags as outliers in "
    "most of its seeds, and leaves out stale verdicts. The first sheet holds many other reports, "
    "so its totals are higher. A report that two models flag counts for each.",
    "Agreement": "Counts only the reports that two or more reviewers judged, with the same text "
    "and label before them. `agreeing` is the share with the same category, or the same answer "
    "on hard or not. Two who call a label wrong agree here even if they give different right "
    "labels, though that report is unresolved on the first sheet. Rulings play no part.",
    "Audit": "From a random sample of the reports without a verdict: the wrong labels that review "
    "found, those estimated to be left, and their share of the reports before and after review. "
    "`low` and `high` bound a 95% interval. `reads_to_halve` more random reads would halve it.",
    "Controls": "Counts only blind verdicts, on each report as it was when first judged. A "
    "report whose reviewers differ on whether it is hard is counted apart, as `unresolved`.",
}


def codebook(study: Study, table: pd.DataFrame, sheets: Iterable[str]) -> pd.DataFrame:
    categories = study.categories()
    rows = [("sheet", title, SHEETS[title]) for title in sheets]
    rows += [
        ("column", name, COLUMNS.get(name, "From the study's table.")) for name in table.columns
    ]
    for code, name in category_names(study).items():
        meaning = categories[code].meaning if code in categories else "No longer offered."
        rows.append(("category", code, f"{name}. {meaning}".strip()))
    rows += [("task", name, task.description) for name, task in study.settings.tasks.items()]
    if study.settings.data.synthetic:
        rows.append(("data", "synthetic", "No real patient is behind any report."))
    return pd.DataFrame(rows, columns=["kind", "name", "meaning"])
