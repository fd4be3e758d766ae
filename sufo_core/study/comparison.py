"""The result tables that compare models on the test reports."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, fields
from functools import lru_cache
from itertools import combinations

import numpy as np
import pandas as pd

from sufo_core.stats import summaries
from sufo_core.stats.scores import BETTER, NOISE, Difference, paired_difference
from sufo_core.study.format import MAIN
from sufo_core.study.memory import per_study
from sufo_core.study.pooled import Tested, contests
from sufo_core.study.reader import Study
from sufo_core.study.tables import joined

NAMES = ["task", "variant", "model"]
BEST, BEHIND = "best", "behind"


@per_study
def summary(study: Study) -> pd.DataFrame:
    """Test scores over folds and seeds, and how each model stands against the best."""
    rows = []
    for contest in contests(study):
        best = max(contest, key=lambda one: one.macro_f1.mean())
        for one in contest:
            standing = _standing(best, one)
            rows.append(one.names | {"group": one.group, "standing": standing} | _summary(one))
    return pd.DataFrame(rows, columns=[*NAMES, "group", *summaries.SUMMARY_COLUMNS, "standing"])


def ranking(study: Study) -> pd.DataFrame:
    """Each model's mean macro-F1 over all tasks, and on how many it is clearly behind the best."""
    main = study.only()
    behind = summary(main).query("standing == @BEHIND")["model"].tolist()
    by_model: dict[tuple[str, str], list[pd.Series]] = {}
    for contest in (held := contests(main)):
        for one in contest:
            by_model.setdefault((one.model, one.group), []).append(one.macro_f1)
    rows = []
    for (model, group), tasks in by_model.items():
        mean = deviation = np.nan
        # A mean over fewer tasks than the others' would not compare.
        if len(tasks) == len(held):
            by_seed = pd.concat(tasks, axis=1)
            mean, deviation = by_seed.mean().mean(), by_seed.dropna().mean(axis=1).std()
        rows.append((model, group, len(tasks), mean, deviation, behind.count(model)))
    columns = ["model", "group", "tasks", "macro_f1", "macro_f1_sd", "tasks_behind"]
    table = pd.DataFrame(rows, columns=columns)
    return table.sort_values("macro_f1", ascending=False, kind="stable", ignore_index=True)


def differences(study: Study) -> pd.DataFrame:
    """Each two models' difference in macro-F1, with its paired 95% interval."""
    rows = []
    for one, other in _pairs(study):
        if other.macro_f1.mean() > one.macro_f1.mean():
            one, other = other, one
        rows.append(one.names | {"other": other.model} | asdict(_difference(one, other)))
    columns = [*NAMES, "other", *(field.name for field in fields(Difference))]
    return pd.DataFrame(rows, columns=columns)


def label_summary(study: Study) -> pd.DataFrame:
    """Test accuracy on each label, over folds and seeds."""
    return _each(study, summaries.LABEL_COLUMNS, summaries.label_accuracy)


def confusion(study: Study) -> pd.DataFrame:
    """Test reports by recorded and predicted label, as a mean over seeds."""
    return _each(study, summaries.CONFUSION_COLUMNS, summaries.confusion_table)


def imbalance(study: Study, only_task: str | None = None) -> pd.DataFrame:
    """Test accuracy on each imbalanced subset: on each label and, under a blank one, overall."""
    parts = []
    for task, variant in study.parts():
        if variant != MAIN and only_task in (None, task):
            subset = study.only(task, variant)
            overall = summary(subset).rename(columns={"test_reports": "reports"})
            parts += [overall.assign(label=""), label_summary(subset)]
    return joined(parts, NAMES + summaries.LABEL_COLUMNS)


def imbalanced_tasks(study: Study) -> list[str]:
    """Those with a tested subset."""
    firsts = (contest[0] for contest in contests(study))
    return list(dict.fromkeys(one.task for one in firsts if one.variant != MAIN))


def disagreements(study: Study) -> pd.DataFrame:
    """The test reports on which two models differ, each by the label that most seeds give."""
    columns = ["other", "report_id", "label", "predicted", "other_predicted"]
    return joined((disagreement(*pair) for pair in _pairs(study)), NAMES + columns)


def disagreement(one: Tested, other: Tested) -> pd.DataFrame:
    reports = pd.DataFrame(
        one.names
        | {"other": other.model, "report_id": one.report_ids}
        | {"label": np.array(one.label_names)[one.truth]}
        | {"predicted": one.usual, "other_predicted": other.usual}
    )
    return reports[reports["predicted"] != reports["other_predicted"]]


def _pairs(study: Study) -> Iterator[tuple[Tested, Tested]]:
    return (pair for contest in contests(study) for pair in combinations(contest, 2))


def _each(
    study: Study, columns: list[str], table_of: Callable[[np.ndarray, list[str]], pd.DataFrame]
) -> pd.DataFrame:
    tested = (one for contest in contests(study) for one in contest)
    parts = (table_of(one.counts, one.label_names).assign(**one.names) for one in tested)
    return joined(parts, NAMES + columns)


def _standing(best: Tested, one: Tested) -> str:
    if one.macro_f1.mean() == best.macro_f1.mean():
        return BEST
    return BEHIND if _difference(best, one).outcome == BETTER else NOISE


@lru_cache(maxsize=1024)
def _summary(one: Tested) -> dict[str, float]:
    return summaries.summarise(one.truth, one.predictions, len(one.label_names))


@lru_cache(maxsize=1024)
def _difference(one: Tested, other: Tested) -> Difference:
    return paired_difference(one.truth, one.predictions, other.predictions, len(one.label_names))
