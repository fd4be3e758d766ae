"""How far reviewers agree, and whether flagged reports are harder than a blind study's controls."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations

import pandas as pd

from sufo_core.config.categories import CANNOT_JUDGE
from sufo_core.review.event import Event
from sufo_core.review.store import VerdictStore
from sufo_core.review.verdicts import decide, in_force, standing_by_report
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
CONTROL_COLUMNS = ["task", "listed_as", "reviewed", "hard", "share", "ci_low", "ci_high", "p_value"]
ARMS = ("flagged", "control")


def agreement(study: Study) -> pd.DataFrame:
    """Krippendorff's alpha over all of a task's reviewers, and Cohen's kappa for each two."""
    rows = []
    for task, shown in _verdicts_by_what_was_shown(study).items():
        questions = list(QUESTIONS.items())
        # The causes of a similarity error are neither hard nor easy.
        is_scored = task in study.settings.tasks and study.is_scored(task)
        for question, answer in questions[:1] if is_scored else questions:
            answers = [{who: answer(event) for who, event in one.items()} for one in shown]
            names = {who: event.reviewer for one in shown for who, event in one.items()}
            rows += [{"task": task, "question": question} | row for row in _rows(answers, names)]
    return pd.DataFrame(rows, columns=AGREEMENT_COLUMNS)


def controls(study: Study) -> pd.DataFrame:
    """The share of hard reports among the flagged and among the controls, from blind verdicts."""
    tally: dict[str, dict[str, list[bool]]] = defaultdict(lambda: {arm: [] for arm in ARMS})
    for (task, _), decisions in standing_by_report(_before_changes(study)).items():
        final = decide(decisions)
        if final.deciding and final.deciding.hard is not None and final.verdicts:
            # Reruns move reports between the two, so it counts as it stood when first judged.
            listed_as = min(final.verdicts, key=lambda event: event.time).listed_as
            if listed_as in ARMS:
                tally[task][listed_as].append(final.deciding.hard)
    rows = []
    for task, arms in tally.items():
        hard, totals = [sum(arms[arm]) for arm in ARMS], [len(arms[arm]) for arm in ARMS]
        p_value = raters.shares_differ(hard, totals)
        for arm, count, total in zip(ARMS, hard, totals, strict=True):
            share = count / total if total else raters.NAN
            rows.append(
                (task, arm, total, count, share, *raters.share_interval(count, total), p_value)
            )
    return pd.DataFrame(rows, columns=CONTROL_COLUMNS)


def _before_changes(study: Study) -> list[Event]:
    """Blind decisions on each report as it first was: mending a report must not make it easy."""
    first: dict[tuple[str, str], tuple[str, str]] = {}
    blind = (e for e in in_force(VerdictStore(study.folder).events()) if e.blind and e.category)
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
    for event in in_force(VerdictStore(study.folder).events()):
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
