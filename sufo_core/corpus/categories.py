"""The answers that a reviewer can give. Their codes are stored, so they never change."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Category:
    code: str
    key: str
    name: str
    meaning: str
    hard: bool | None  # whether it makes the report a hard outlier


CLEAR, WRONG_LABEL, CANNOT_JUDGE = "clear", "wrong_label", "cannot_judge"
# The corrected label of a report that gives none. No real label is blank.
NO_VALUE = ""
PRECEDENCE = "If several fit, give the first of 4, 2, 1, 3, 5."
# For a study's own categories. None is a command's key.
SPARE_KEYS = "89ABDEGHIJKL"
# The other columns of the table that has one for each category.
COUNT_COLUMNS = ("task", "model", "flagged", "reviewed", "hard", "unresolved")

STANDARD = {
    category.code: category
    for category in (
        Category(CLEAR, "0", "Label is right and the report is clear", "", False),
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
        Category(CANNOT_JUDGE, "7", "Cannot judge", "", None),
    )
}
