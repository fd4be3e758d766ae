"""Seeded synthetic prostatectomy reports, with hard cases planted and recorded.

No patient, hospital or clinician is behind any of them.
"""

from random import Random

import pandas as pd

from sufo_core.corpus.datasets.synthetic_wording import Finding, write_report

SHARES = {
    "primary_gleason": {"3": 0.67, "4": 0.30, "5": 0.03},
    "secondary_gleason": {"3": 0.39, "4": 0.53, "5": 0.08},
    "margin_status": {"negative": 0.74, "positive": 0.26},
    "seminal_vesicle_invasion": {"negative": 0.87, "positive": 0.13},
}
HARD_KINDS = ("wrong_label", "inconsistent", "multiple_sources", "not_reported", "boundary")
HARD_SHARE = 0.02
# The two grades are written as one score, so a hard score is hard for both tasks.
SECTIONS = (
    ("primary_gleason", "secondary_gleason"),
    ("margin_status",),
    ("seminal_vesicle_invasion",),
)
# A plain rule, as a registry might have: the first pattern of the first score in the report.
RULE = r"(?i)(?:primary(?: pattern|:) |\b(?=[345] ?\+ ?[345]))([345])"


def generate(reports: int = 600, seed: int = 0) -> pd.DataFrame:
    """For each task: the recorded label, `TASK_truth` and the planted `TASK_kind`, if any.

    `primary_gleason_rule` has the answers of RULE, to compare with the models'.
    """
    rng = Random(seed)
    truths = {task: _deal(rng, shares, reports) for task, shares in SHARES.items()}
    kind_shares = {"": 1 - HARD_SHARE * len(HARD_KINDS)} | dict.fromkeys(HARD_KINDS, HARD_SHARE)
    kinds = {section: _deal(rng, kind_shares, reports) for section in SECTIONS}
    rows = []
    for index in range(reports):
        row = {"report_id": f"SYN-{index + 1:04}"}
        findings = []
        for section in SECTIONS:
            truth = tuple(truths[task][index] for task in section)
            rival = tuple(
                rng.choice([label for label in SHARES[task] if label != value])
                for task, value in zip(section, truth, strict=True)
            )
            finding = Finding(truth, rival, kinds[section][index])
            recorded = rival if finding.kind == "wrong_label" else truth
            for task, label, value in zip(section, recorded, truth, strict=True):
                row |= {task: label, f"{task}_truth": value, f"{task}_kind": finding.kind}
            findings.append(finding)
        rows.append(row | {"text": write_report(rng, *findings)})
    table = pd.DataFrame(rows)
    answers = table["text"].str.extract(RULE, expand=False).fillna("")
    table.insert(len(table.columns) - 1, "primary_gleason_rule", answers)
    return table


def _deal(rng: Random, shares: dict[str, float], count: int) -> list[str]:
    """Values in the given shares, shuffled. Rounding falls on the first."""
    first, *others = shares
    values = [value for value in others for _ in range(round(shares[value] * count))]
    values += [first] * (count - len(values))
    rng.shuffle(values)
    return values
