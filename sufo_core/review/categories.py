"""The answers that a reviewer can give. Their codes are stored, so they never change."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Category:
    code: str
    key: str
    name: str
    meaning: str
    hard: bool | None  # whether it makes the report a hard outlier


WRONG_LABEL = "wrong_label"
# The corrected label of a report that gives none. No real label is blank.
NO_VALUE = ""
PRECEDENCE = "If several fit, give the first of 4, 2, 1, 3, 5."

CATEGORIES = {
    category.code: category
    for category in (
        Category("clear", "0", "Label is right and the report is clear", "", False),
        Category(WRONG_LABEL, "1", "Wrongly labeled", "The report says something else.", True),
        Category(
            "inconsistent", "2", "Inconsistent report", "Two parts give different values.", True
        ),
        Category(
            "multiple_sources",
            "3",
            "Multiple sources of information",
            "Several findings combine into one final value.",
            True,
        ),
        Category(
            "not_reported",
            "4",
            "Not reported or truncated",
            "The report lacks the value, or was stored cut off.",
            True,
        ),
        Category("boundary", "5", "Boundary", "The value has to be deduced or interpreted.", True),
        Category("other_hard", "6", "Hard for another reason", "", True),
        Category("cannot_judge", "7", "Cannot judge", "", None),
    )
}
HARD_CODES = [code for code, category in CATEGORIES.items() if category.hard]
