"""The review itself: the queue, progress, agreement, audits, and a blind study's controls."""

import pandas as pd

from sufo_core.analyses.base import Analysis, unknown_patients
from sufo_core.analyses.items import Sheet
from sufo_core.queue.entries import queue
from sufo_core.review import agreement, audit, summary
from sufo_core.review.verdicts import UNRESOLVED
from sufo_core.study.reader import Study

COUNTS = {"skipped": "Skipped", "unseen": "Unseen", "stale": "Changed since"}


def reviewers_sheet(study: Study) -> Sheet:
    table = summary.reviewers(study)
    return Sheet(
        "Reviewers",
        "Each goes through the whole queue alone, and sees nobody else's verdicts.",
        ["Task", "Reviewer", "Reviewed", *COUNTS.values(), "Last active (UTC)"],
        [
            [
                *(row["task"], row["reviewer"], f"{row['reviewed']} of {row['queued']}"),
                *(str(row[column]) for column in COUNTS),
                row["last_active"][:16].replace("T", " "),
            ]
            for row in table.to_dict("records")
        ],
        table,
    )


def agreement_sheet(study: Study) -> Sheet:
    table = agreement.agreement(study)
    rows: dict[tuple[str, str], list[str]] = {}
    for row in table.to_dict("records"):
        who = f"{row['reviewer']} and {row['other']}" if row["other"] else "All"
        name = "kappa" if row["other"] else "alpha"
        score = "undefined" if pd.isna(row[name]) else f"{row[name]:.2f}"
        cells = rows.setdefault((row["task"], who), [row["task"], who, str(row["reports"])])
        cells.append(f"{name} {score}; the same on {row['agreeing']:.0%}")
    return Sheet(
        "Agreement",
        "Krippendorff's alpha and Cohen's kappa are 1 for full agreement and 0 for that of chance. "
        "Both count only the answer: two who call a label wrong agree here even if they give "
        "different right labels, and so need a ruling.",
        ["Task", "Reviewers", "Reports in common", "On the category", "On hard or not"],
        [[*cells, "–"][:5] for cells in rows.values()],
        table,
    )


def controls_sheet(study: Study) -> Sheet:
    table = agreement.controls(study)
    rows = []
    for task, arms in table.groupby("task", sort=False):
        shares = [
            "{hard} of {reviewed}: {share:.0%} ({ci_low:.0%} to {ci_high:.0%})".format_map(arm)
            if arm["reviewed"]
            else "none settled"
            for arm in arms.to_dict("records")
        ]
        shares = [
            share + (f"; reviewers differ on {count} more" if count else "")
            for share, count in zip(shares, arms[UNRESOLVED], strict=True)
        ]
        flagged, control = arms["share"]
        p_value = arms["p_value"].iloc[0]
        way = "harder" if flagged > control else "easier"
        finding = f"Flagged reports are {way}" if p_value < 0.05 else "No clear difference"
        rows.append(
            [str(task), *shares, "–" if pd.isna(p_value) else f"{finding} (p = {p_value:.2g})"]
        )
    return Sheet(
        "Flagged reports against controls",
        "How many were judged hard, by reviewers who did not know which was which; with 95% "
        "intervals and Fisher's exact test, which allow for reports of one group.",
        ["Task", "Flagged", "Controls", ""],
        rows,
        table,
    )


def sheets(study: Study) -> list[Sheet]:
    """Those that have anything to say."""
    return [
        sheet
        for make in (reviewers_sheet, agreement_sheet, controls_sheet)
        if (sheet := make(study)).rows
    ]


ANALYSIS = Analysis(
    name="review",
    title="Review",
    needs_runs=False,
    tables=[
        *(queue, summary.verdicts, summary.final_verdicts, summary.events, summary.progress),
        *(summary.reviewers, agreement.agreement, agreement.controls, audit.audit),
    ],
    charts=lambda study: [*audit.findings(study), *sheets(study)],
    caveats=lambda study: unknown_patients(study) if len(agreement.controls(study)) else [],
)
