"""How far reviewers agree, and whether flagged reports are harder than a blind study's controls."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations

import pandas as pd

from sufo_core.config.categories import CANNOT_JUDGE
from sufo_core.review.event import Event
from sufo_core.review.history import study_events
from sufo_core.review.verdicts import UNRESOLVED, decide, in_force, standing_by_report
from sufo_core.stats import raters
from sufo_core.study.reader import Study

QUESTIONS: dict[str, Callable[[Event], str]] = {
    "category": lambda event: str(event.category),
    "hard or not": lambda event: str(event.hard),
}
AGREEMENT_COLUMNS = [
    "task",
    "question",
    "reviewer",
    "other",
    "reports",
    "agreeing",
    "kappa",
    "alpha",
]
CONTROL_COLUMNS = [
    *("task", "listed_as", "reviewed", "hard", "share", "ci_low", "ci_high", "p_value", UNRESOLVED),
]
ARMS = ("flagged", "control")


def agreement(study: Study) -> pd.DataFrame:
    """Krippendorff's alpha over all of a task's reviewers, and Cohen's kappa for each two."""
    rows = []
    for task, shown in _verdicts_by_what_was_shown(study).items():
        questions = list(QUESTIONS.items())
        asks_hard = task not in study.settings.tasks or study.kind(task).has_hard_reports
        for question, answer in questions if asks_hard else questions[:1]:
            answers = [{who: answer(event) for who, event in one.items()} for one in shown]
            names = {who: event.reviewer for one in shown for who, event in one.items()}
            rows += [{"task": task, "question": question} | row for row in _rows(answers, names)]
    return pd.DataFrame(rows, columns=AGREEMENT_COLUMNS)


def controls(study: Study) -> pd.DataFrame:
    """The share of hard reports among the flagged and among the controls, from blind verdicts.

    Reviewers who differ on the category may agree that a report is hard, and then it counts.
    Those on which they differ even in that are counted apart, as unresolved.
    """
    tally: dict[str, dict[str, dict[str, set[bool]]]] = defaultdict(lambda: defaultdict(dict))
    for (task, report_id), decisions in standing_by_report(_before_changes(study)).items():
        final = decide(decisions)
        opinions = [final.deciding] if final.deciding else final.verdicts
        answers = {event.hard for event in opinions if event.hard is not None}
        if answers and final.verdicts:
            # Reruns move reports between the two, so it counts as it stood when first judged.
            listed_as = min(final.verdicts, key=lambda event: event.time).listed_as
            if listed_as in ARMS:
                tally[task][listed_as][report_id] = answers
    rows = []
    for task, arms in tally.items():
        settled = [
            {one: True in answers for one, answers in arms[arm].items() if len(answers) == 1}
            for arm in ARMS
        ]
        counts = [
            raters.effective_counts(list(own.values()), [study.groups.get(one, one) for one in own])
            for own in settled
        ]
        p_value = raters.shares_differ(*zip(*counts, strict=True))
        for arm, own, count in zip(ARMS, settled, counts, strict=True):
            hard, interval = sum(own.values()), raters.share_interval(*count)
            share, unresolved = hard / len(own) if own else raters.NAN, len(arms[arm]) - len(own)
            rows.append((task, arm, len(own), hard, share, *interval, p_value, unresolved))
    return pd.DataFrame(rows, columns=CONTROL_COLUMNS)


def _before_changes(study: Study) -> list[Event]:
    """Blind decisions on each report as it first was: mending a report must not make it easy."""
    first: dict[tuple[str, str], tuple[str, str]] = {}
    blind = (e for e in in_force(study_events(study)) if e.blind and e.category)
    return [
        event
        for event in blind
        if first.setdefault((event.task, event.report_id), (event.text_hash, event.shown_label))
        == (event.text_hash, event.shown_label)
    ]


def _verdicts_by_what_was_shown(study: Study) -> dict[str, list[dict[str, Event]]]:
    """For each task, the reports that two or more judged with the same text and label.

    Stale verdicts count: correcting labels would otherwise remove just the disagreements.
    """
    shown: dict[tuple[str, ...], dict[str, Event]] = defaultdict(dict)
    for event in in_force(study_events(study)):
        if event.kind == "verdict":
            shown[event.task, event.report_id, event.text_hash, event.shown_label][event.who] = (
                event
            )
    by_task = defaultdict(list)
    for (task, *_), by_reviewer in shown.items():
        opinions = {
            who: event for who, event in by_reviewer.items() if event.category != CANNOT_JUDGE
        }
        if len(opinions) > 1:
            by_task[task].append(opinions)
    return by_task


def _rows(answers: list[dict[str, str]], names: dict[str, str]) -> Iterator[dict[str, object]]:
    def share_agreeing(reports: list[list[str]]) -> dict[str, object]:
        agreeing = sum(len(set(given)) == 1 for given in reports)
        return {"reports": len(reports), "agreeing": agreeing / len(reports)}

    everyone = share_agreeing([list(given.values()) for given in answers])
    yield {"reviewer": "", "other": "", "alpha": raters.krippendorffs_alpha(answers)} | everyone
    for one, other in combinations(sorted(names), 2):
        if both := [
            [given[one], given[other]] for given in answers if {one, other} <= given.keys()
        ]:
            kappa = raters.cohens_kappa(*zip(*both, strict=True))
            yield {"reviewer": names[one], "other": names[other], "kappa": kappa} | share_agreeing(
                both
            )
