"""What the desk is told of a report, its place in the list, and the end of the list."""

from dataclasses import asdict
from typing import Any

import streamlit as st

from pages.review import actions
from pages.review.keys import label_keys, no_value_key
from pages.shared.reports import legend, report_html
from sufo_core.config.categories import EXAMPLES, NO_VALUE, WRONG_LABEL
from sufo_core.queue.outlook import is_near_chance
from sufo_core.review import context, learned_order
from sufo_core.review.event import Event
from sufo_core.review.finding import BEYOND, SKIPPED, TO_DO, Wanted, matches_elsewhere
from sufo_core.review.session import Review, table_labels
from sufo_core.study.batch_view import batch_name


def report(review: Review, wanted: Wanted, report_id: str) -> dict[str, Any]:
    study, task = review.study, review.task
    label, earlier = study.labels(task)[report_id], review.earlier(report_id)
    reason, suggestion = review.reason(report_id), review.suggestion(report_id)
    noun = study.kind(task).noun
    sentences = (
        reason and reason + (" (an outlier)" if review.is_outlier(report_id) else ""),
        suggestion and f"The models suggest {noun} {suggestion}",
    )
    hint = review.hint(report_id)
    return {
        "key": study.reports.at[report_id, "key"],
        "id": report_id,
        "description": study.settings.tasks[task].description,
        "label": label,
        "noun": f"{'Proposed' if batch_name(study) else 'Recorded'} {noun}",
        "precedence": "" if batch_name(study) else study.kind(task).precedence,
        "legend": legend(study, task, report_id, blind=review.is_blind),
        "categories": [
            asdict(category)
            | {"hinted": category.code == hint, "example": EXAMPLES.get(category.code, "")}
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
        "corrections": _corrections(review, label) if WRONG_LABEL in review.categories else [],
    }


def _corrections(review: Review, recorded: str) -> list[dict[str, Any]]:
    """The labels that the task leaves out are `rare`: they show once the reviewer types."""
    names = review.study.label_names(review.task)
    keys = label_keys(names)
    labels = [
        {"key": keys.get(name, ""), "name": name, "value": name, "rare": name not in keys}
        for name in table_labels(review.study, review.task)
        if name != recorded
    ]
    key = no_value_key(names) if any(keys.values()) else ""
    return [*labels, {"key": key, "name": "No value", "value": NO_VALUE}]


def said(review: Review, event: Event) -> str:
    """Which decision this is, with its task unless that is the one on show."""
    task = f" ({event.task})" if event.task != review.task else ""
    return f"{event.report_id}{task}: {event.answer}"


def own_verdicts(review: Review) -> list[dict[str, Any]]:
    """The latest first."""
    events = sorted([*review.verdicts.values(), *review.stale.values()], key=lambda one: one.time)
    keys = review.study.reports["key"]
    return [{"key": keys[one.report_id], "text": said(review, one)} for one in reversed(events)]


def search_result(review: Review, search: str, found: list[str]) -> dict[str, Any] | None:
    if not search.strip():
        return None
    elsewhere = matches_elsewhere(review.study, review.task, search)
    words = f"{len(found)} report(s) of this task match your search."
    if unused := elsewhere.pop("", 0):
        words += f" {unused} more match, but no task uses them."
    return {"words": words, "elsewhere": sorted(elsewhere.items())}


def outlook(review: Review) -> str:
    """What further reading is likely to find."""
    if batch_name(review.study):
        return ""
    if not review.is_blind and is_near_chance(review.study, review.task):
        return (
            "The models do little better than guessing on this task, so they call no label wrong. "
            "Ask your study lead for a random audit."
        )
    if (found := learned_order.outlook(review)) is None:
        return ""
    if found.waiting:
        return f"Expect {_wrong_labels(found.expected)} in the {found.waiting} still to do."
    if found.doubtful:
        expected = _wrong_labels(found.expected_of_doubtful)
        return f"Past the queue, {found.doubtful} more look doubtful. Expect {expected} in them."
    return "Further reading is unlikely to pay. A random audit can tell how many errors are left."


def _wrong_labels(expected: float) -> str:
    if expected < 1.5:
        return "about 1 wrong label" if expected >= 0.5 else "hardly any wrong label"
    return f"about {expected:.0f} wrong labels"


def _earlier(review: Review, report_id: str) -> str:
    if event := review.verdicts.get(report_id):
        whose = "Your verdict" if review.kind == "verdict" else f"The ruling of {event.reviewer}"
        return f"{whose} so far: {event.answer}"
    if event := review.stale.get(report_id):
        if against := ", ".join(other.reviewer for other in review.objections(report_id)):
            return f"{event.reviewer} ruled {event.answer}. Since then, {against} has disagreed."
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
    shrinks = wanted.status in (TO_DO, BEYOND) and not wanted.search.strip()
    goes_on = shrinks and (at == 0 or key(at + 1) is None)
    return {
        "previous": key(at - 1),
        "next": key(at + 1),
        "then": "" if goes_on else key(at + 1) or actions.END,
        "words": f"{at + 1} of {len(found)}" if at or wanted != Wanted() else "",
    }


def ending(review: Review, wanted: Wanted, found: list[str]) -> str:
    if wanted.search.strip():
        return "You have reached the end of this list." if found else ""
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
