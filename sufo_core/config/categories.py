"""The answers that a reviewer can give. Their codes are stored, so they never change."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Category:
    code: str
    key: str
    name: str
    meaning: str
    hard: bool | None  # whether it makes the report a hard outlier
    only: str = ""  # the direction of error that it is offered for, if not for both


CLEAR, WRONG_LABEL, CANNOT_JUDGE = "clear", "wrong_label", "cannot_judge"
INCONSISTENT, MULTIPLE_SOURCES = "inconsistent", "multiple_sources"
NOT_REPORTED, BOUNDARY = "not_reported", "boundary"
OVER, UNDER = "over-predicted", "under-predicted"
# The corrected label of a report that gives none. No real label is blank.
NO_VALUE = ""
PRECEDENCE = (
    "If several answers fit, give the first of these that does: not reported (4), inconsistent "
    "(2), wrongly labeled (1), multiple sources (3), boundary (5)."
)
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
            INCONSISTENT, "2", "Inconsistent report", "Two parts give different values.", True
        ),
        Category(
            MULTIPLE_SOURCES,
            "3",
            "Multiple sources of information",
            "Several findings combine into one final value.",
            True,
        ),
        Category(
            NOT_REPORTED,
            "4",
            "Not reported or truncated",
            "The report lacks the value, or was stored cut off.",
            True,
        ),
        Category(BOUNDARY, "5", "Boundary", "The value has to be deduced or interpreted.", True),
        Category("other_hard", "6", "Hard for another reason", "", True),
        Category(CANNOT_JUDGE, "7", "Cannot judge", "", None),
    )
}

# For a label that a model has proposed for a new report.
PROPOSED = {
    category.code: category
    for category in (
        Category(CLEAR, "0", "Accept this label", "", False),
        Category(WRONG_LABEL, "1", "Give another label", "The report says something else.", True),
        STANDARD[NOT_REPORTED],
        STANDARD[CANNOT_JUDGE],
    )
}

# Why the models gave a sentence pair the wrong score.
ERRORS = {
    code: Category(code, key, name, meaning, None, only)
    for code, key, name, meaning, only in (
        ("prescription", "1", "Medical prescription", "Both prescribe, but not the same.", OVER),
        ("lexical_overlap", "2", "Lexical overlap", "Many shared words, another meaning.", OVER),
        ("semantic_overlap", "3", "Semantic overlap", "Related topics, other statements.", OVER),
        ("template", "4", "Reuse of phrase template", "One frame, other details.", OVER),
        ("similar_punctuation", "5", "Similar punctuation", "They only look alike.", OVER),
        ("different_punctuation", "6", "Different punctuation", "They only look unlike.", UNDER),
        ("no_lexical_overlap", "7", "Lack of lexical overlap", "One meaning, other words.", UNDER),
        ("unknown", "0", "Unknown", "None of these explains it.", ""),
    )
}

# By code, a made-up case that calls for the answer.
EXAMPLES = {
    CLEAR: "The label is “left”, and the report says “Left kidney, nephrectomy”.",
    WRONG_LABEL: "The label is “left”, and the report says “Right kidney” throughout.",
    INCONSISTENT: "The diagnosis says “grade 2”, and the checklist below it says “grade 3”.",
    MULTIPLE_SOURCES: "One tumour is grade 2 and another grade 3, and the label is the higher.",
    NOT_REPORTED: "The label is “grade 2”, and the report is a blank form or stops too soon.",
    BOUNDARY: "No stage is given, but it follows from the tumour's size and spread.",
    "other_hard": "The scan is too garbled to be sure of the number. Say so in a note.",
    CANNOT_JUDGE: "The report is outside your field. Unlike Skip, it does not come back.",
    "prescription": "“Take 1 tablet of aspirin daily” and “Take 1 tablet of warfarin daily”.",
    "lexical_overlap": "“The pain is better after meals” and “The pain is worse after meals”.",
    "semantic_overlap": "“Her blood pressure is high” and “She has a heart murmur”.",
    "template": "“Discussed risks of surgery” and “Discussed risks of smoking”.",
    "similar_punctuation": "“Diet: soft; no salt.” and “Gait: slow; no aid.”",
    "different_punctuation": "“Allergies: none” and “The patient has no allergies.”",
    "no_lexical_overlap": "“She denies dyspnoea” and “No shortness of breath”.",
}
