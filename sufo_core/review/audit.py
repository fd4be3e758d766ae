"""The label error rate before and after review, estimated from a random audit."""

from typing import Any

import pandas as pd

from sufo_core.config.categories import CANNOT_JUDGE, WRONG_LABEL
from sufo_core.review.audit_interval import errors_left
from sufo_core.review.audits import Audit, task_audit
from sufo_core.review.history import study_events
from sufo_core.review.verdicts import finals, in_force
from sufo_core.study.reader import Study

COLUMNS = [
    *("task", "reports", "drawn", "waiting", "errors_found"),
    *("errors_left", "left_low", "left_high"),
    *("rate_before", "before_low", "before_high", "rate_after", "after_low", "after_high"),
    "reads_to_halve",
]


def audit(study: Study) -> pd.DataFrame:
    """For each audited task: the wrong labels found and left, with 95% intervals."""
    audits = (task_audit(study, task) for task in study.settings.tasks)
    return pd.DataFrame([_row(study, one) for one in audits if one], columns=COLUMNS)


def findings(study: Study) -> list[str]:
    """That table in words, a paragraph for each task."""
    return [f"Task {row['task']}: {_in_words(row)}" for _, row in audit(study).iterrows()]


def _in_words(row: "pd.Series[Any]") -> str:
    waiting = f"{row['waiting']} of the audit's {row['drawn']} reports still wait for a verdict."
    if pd.isna(row["errors_left"]):
        return waiting if row["waiting"] else "The audit has no verdict to go on. Draw more."
    sentences = [
        "Before review, about {rate_before:.1%} of the labels were wrong (95% interval "
        "{before_low:.1%} to {before_high:.1%}). Review has found {errors_found}, and about "
        "{errors_left:.0f} are left ({left_low:.0f} to {left_high:.0f}), which is {rate_after:.1%} "
        "({after_low:.1%} to {after_high:.1%}).".format_map(row.to_dict()),
        row["waiting"] and waiting,
        row["reads_to_halve"]
        and f"About {row['reads_to_halve']:.0f} more random reads would halve the interval.",
    ]
    return " ".join(filter(None, sentences))


def _row(study: Study, drawn: Audit) -> dict[str, object]:
    is_wrong, labels = _is_wrong(study, drawn.task), study.labels(drawn.task)
    # A report that was corrected to no value has left the task, but its error counts.
    counted = labels.keys() | is_wrong.keys()
    frame, sample = ([one for one in ids if one in counted] for ids in (drawn.frame, drawn.sample))
    found, reports = sum(map(bool, is_wrong.values())), len(counted)
    row = [drawn.task, reports, len(sample), sum(one not in is_wrong for one in sample), found]
    if left := errors_left(frame, sample, is_wrong):
        # The sample says nothing of a report that was added later, or was in dispute all along.
        unknown = sum(is_wrong.get(one) is None for one in labels.keys() - set(frame))
        counts = left.estimate, left.low, left.high + unknown
        row += [*counts, *((found + count) / reports for count in counts)]
        row += [*(count / reports for count in counts), left.reads_to_halve]
    return dict(zip(COLUMNS, row, strict=False))


def _is_wrong(study: Study, task: str) -> dict[str, bool | None]:
    """For the reports that were looked at. None for one that was skipped or is not settled."""
    events = [event for event in study_events(study) if event.task == task]
    skipped = (event.report_id for event in in_force(events) if event.kind == "skip")
    found: dict[str, bool | None] = {one: None for one in skipped if one in study.labels(task)}
    for (_, report_id), final in finals(study, events).items():
        if not final.is_stale:
            category = final.deciding.category if final.deciding else CANNOT_JUDGE
            found[report_id] = None if category == CANNOT_JUDGE else category == WRONG_LABEL
    return found
