"""What the desk is told of a report, its place in the list, and the end of the list."""

from collections.abc import Sequence
from dataclasses import asdict
from string import ascii_uppercase, digits
from typing import Any

import streamlit as st

from pages.review import actions
from pages.shared.reports import legend, report_html
from sufo_core.config.categories import NO_VALUE, PRECEDENCE
from sufo_core.review import context
from sufo_core.review.finding import SKIPPED, TO_DO, Wanted
from sufo_core.review.session import Review

NO_VALUE_KEY = "X"
# 1 is not dealt, so that a doubled "wrongly labeled" picks nothing; nor are the command keys.
LABEL_KEYS = [key for key in "234567890" + ascii_uppercase if key not in "FMNSTU" + NO_VALUE_KEY]


def label_keys(names: Sequence[str]) -> dict[str, str]:
    """A label that is one digit has that key. Labels beyond the keys are left to the mouse."""
    spare = (key for key in LABEL_KEYS if key not in names)
    return {name: name if name in set(digits) else next(spare, "") for name in names}


def report(review: Review, wanted: Wanted, report_id: str) -> dict[str, Any]:
    study, task = review.study, review.task
    label, earlier = study.labels(task)[report_id], review.earlier(report_id)
    reason, suggestion = review.reason(report_id), review.suggestion(report_id)
    corrections = [
        {"key": key, "name": name, "value": name}
        for name, key in label_keys(study.label_names(task)).items()
        if name != label
    ]
    noun = "score" if study.is_scored(task) else "label"
    is_outlier = not review.is_blind and review.listed["flagged_by"].get(report_id)
    sentences = (
        reason and reason + (" (an outlier)" if is_outlier else ""),
        suggestion and f"The models suggest {noun} {suggestion}",
    )
    hint = review.hint(report_id)
    return {
        "key": study.reports.at[report_id, "key"],
        "id": report_id,
        "description": study.settings.tasks[task].description,
        "label": label,
        "noun": noun,
        "precedence": "" if study.is_scored(task) else PRECEDENCE,
        "legend": legend(study, task, blind=review.is_blind),
        "categories": [
            asdict(category) | {"hinted": category.code == hint}
            for category in review.offered(report_id)
        ],
        "unread": context.unread(review, report_id),
        "similar": list(map(asdict, context.similar_reports(review, report_id))),
        "otherTasks": context.other_flagged_tasks(review, report_id),
        "reason": " ".join(f"{sentence}." for sentence in sentences if sentence),
        "earlier": _earlier(review, report_id),
        "replaces": earlier.event_id if earlier else "",
        "others": [
            {"name": other.reviewer, "answer": other.answer, "note": other.note}
            for other in review.others(report_id)
        ],
        "note": review.notes.get(report_id, ""),
        "html": report_html(study, task, report_id, search=wanted.search, blind=review.is_blind),
        "corrections": [*corrections, {"key": NO_VALUE_KEY, "name": "No value", "value": NO_VALUE}],
    }


def recent_yield(review: Review) -> str:
    found = context.recent_yield(review)
    if found is None:
        return ""
    tally = f"{found.problems} of your last {found.verdicts} had a problem."
    return tally + (" Few are left to find: this is a good place to stop." * found.has_run_dry)


def _earlier(review: Review, report_id: str) -> str:
    if event := review.verdicts.get(report_id):
        whose = "Your verdict" if review.kind == "verdict" else f"The ruling of {event.reviewer}"
        return f"{whose} so far: {event.answer}"
    if event := review.stale.get(report_id):
        is_same_text = event.text_hash == review.study.text_hashes[report_id]
        changed = f"label was {event.shown_label}" if is_same_text else "text was different"
        return f"Changed: the {changed} when it was judged {event.answer}"
    return "You skipped this report." if report_id in review.skipped else ""


def place(
    review: Review, wanted: Wanted, found: list[str], report_id: str | None
) -> dict[str, str | None]:
    """The keys of the reports before and after this one, and of where a decision leads."""

    def key(index: int) -> str | None:
        return (
            str(review.study.reports.at[found[index], "key"]) if 0 <= index < len(found) else None
        )

    if report_id not in found:
        return {
            "previous": None if report_id else key(len(found) - 1),
            "next": key(0) if report_id else None,
            "then": "",
        }
    at = found.index(report_id)
    # A list of things to do shrinks as they are done, so its first is always the next.
    goes_on = wanted.status == TO_DO and (at == 0 or key(at + 1) is None)
    return {
        "previous": key(at - 1),
        "next": key(at + 1),
        "then": "" if goes_on else key(at + 1) or actions.END,
        "words": f"{at + 1} of {len(found)}" if at or wanted != Wanted() else "",
    }


def ending(review: Review, wanted: Wanted, found: list[str]) -> str:
    is_done = review.reviewed == len(review.queue) > 0
    if wanted != Wanted() and not (is_done and wanted == Wanted(SKIPPED)):
        at_end = found or st.query_params.get("report") == actions.END
        return (
            "You have reached the end of this list." if at_end else "No report fits these filters."
        )
    if review.kind == "adjudication":
        return "No disagreement is left unresolved in this task."
    if not review.queue:
        return "No report is queued for this task."
    if review.skipped:
        return f"You have reached the end of this queue, with {len(review.skipped)} skipped."
    return "You have reviewed every report in this queue. Thank you."
