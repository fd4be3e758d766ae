"""Which model to trust: test scores, their intervals, and the differences beyond noise."""

import math
from collections.abc import Iterator
from dataclasses import asdict, fields
from itertools import combinations

import numpy as np
import pandas as pd

from sufo_core.analyses.base import Analysis, unknown_patients
from sufo_core.analyses.items import (
    Chart,
    Row,
    Sheet,
    listed,
    model_looks,
    part_title,
    with_spread,
)
from sufo_core.config.models import BASELINES, ENSEMBLE, MAJORITY
from sufo_core.plotting.scores import scores_figure
from sufo_core.stats import summaries
from sufo_core.stats.bootstrap import Bootstrap, Estimate
from sufo_core.stats.scores import (
    BETTER,
    NOISE,
    Difference,
    differing_groups,
    judge,
    macro_f1_estimate,
)
from sufo_core.study.memory import per_study
from sufo_core.study.pooled import Tested, contests
from sufo_core.study.reader import Study
from sufo_core.tasks import CLASSIFICATION

NAMES = ["task", "variant", "model"]
BEST, BEHIND = "best", "behind"
MARKS = {BEST: " ★", NOISE: " ≈", BEHIND: ""}
# Below this, a 95% interval is wider than the usual gap between two good encoders.
FEW_TEST_REPORTS = 300
FEW_GROUPS = 15


@per_study
def summary(study: Study) -> pd.DataFrame:
    """Test scores over folds and seeds, and how each model stands against the best."""
    rows = []
    for contest in contests(study):
        standings = _standings(study, contest)
        for one in contest:
            scores = summaries.summarise(one.counts, _estimate(study, one))
            place = {"standing": standings[one.model], "collapsed_seeds": one.collapsed_seeds}
            place["unanswered"] = int((one.predictions[0] < 0).sum())
            rows.append(one.names | {"group": one.group} | scores | place)
    columns = [
        *NAMES,
        "group",
        *summaries.SUMMARY_COLUMNS,
        "standing",
        "collapsed_seeds",
        "unanswered",
    ]
    return pd.DataFrame(rows, columns=columns)


@per_study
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
    """Each two models' difference in macro-F1. A task's 95% intervals hold all together."""
    rows = []
    for contest in contests(study):
        for pair in combinations(contest, 2):
            one, other = sorted(pair, key=lambda one: -one.macro_f1.mean())
            found = _difference(study, one, other, _pairs(contest))
            rows.append(one.names | {"other": other.model} | asdict(found))
    columns = [*NAMES, "other", *(field.name for field in fields(Difference))]
    return pd.DataFrame(rows, columns=columns)


def _standings(study: Study, contest: list[Tested], tasks: int = 1) -> dict[str, str]:
    """By model. `tasks` is the number of such contests that one conclusion rests on."""
    best = max(contest, key=lambda one: one.macro_f1.mean())

    def standing(one: Tested) -> str:
        if one.macro_f1.mean() == best.macro_f1.mean():
            return BEST
        found = _difference(study, best, one, tasks * _pairs(contest))
        return BEHIND if found.outcome == BETTER else NOISE

    return {one.model: standing(one) for one in contest}


def _pairs(contest: list[Tested]) -> int:
    return max(math.comb(sum(one.model != MAJORITY for one in contest), 2), 1)


def _difference(study: Study, one: Tested, other: Tested, comparisons: int) -> Difference:
    if other.model == MAJORITY:  # It is a floor and no candidate, so it is judged on its own.
        comparisons = 1
    differing = differing_groups(one.predictions, other.predictions, one.report_groups)
    return judge(_estimate(study, one) - _estimate(study, other), differing, comparisons)


def _estimate(study: Study, one: Tested) -> Estimate:
    return _estimates(study.only(one.task, one.variant))[one.model]


@per_study
def _estimates(part: Study) -> dict[str, Estimate]:
    """All models meet the same draws, so that their differences are paired."""
    (contest,) = contests(part)
    bootstrap = Bootstrap(contest[0].report_groups)
    return {
        one.model: macro_f1_estimate(one.truth, one.predictions, len(one.label_names), bootstrap)
        for one in contest
    }


@per_study
def recommendation(study: Study) -> str:
    main = study.of_kind(CLASSIFICATION).only()
    ranked = ranking(main).dropna(subset="macro_f1")
    if not ranked["model"].isin(study.models).any():
        return "No model has been tested on every whole task, so none can be recommended."
    leader, score = ranked.iloc[0][["model", "macro_f1"]]
    opening = f"{leader} has the highest mean macro-F1, {score:.3f}."
    unbeaten = ranked.loc[ranked["tasks_behind"] == 0, "model"].tolist()
    # The ensemble is made of the others, so it is named only where it leaves them all behind.
    unbeaten = [name for name in unbeaten if name != ENSEMBLE] or unbeaten
    if unready := _unready(main):
        return (
            f"{opening} No model can be recommended while runs of {listed(unready)} are missing "
            "or have failed."
        )
    if not unbeaten:
        return f"{opening} Every model is clearly behind on some task, so choose task by task."
    if len(unbeaten) > 1:
        return (
            f"{opening} These reports cannot choose between {listed(unbeaten)}: on no task is "
            "one of them clearly behind the best."
        )
    if doubt := _doubt(main, unbeaten[0]):
        return f"{opening} Only {unbeaten[0]} is never clearly behind, but {doubt}."
    if unbeaten[0] in BASELINES:
        return f"{opening} Every model is clearly behind on some task, and {unbeaten[0]} is not."
    return f"{opening} Trust {unbeaten[0]} first: every rival is clearly behind on some task."


def _unready(study: Study) -> list[str]:
    """The models with a run that is waiting, has failed, has diverged or has collapsed."""
    learned = {run.id for run in study.runs(learned_only=True)}
    return list(dict.fromkeys(run.model for run in study.planned if run not in learned))


def _doubt(main: Study, winner: str) -> str:
    """Why the one unbeaten model cannot be called the best, if it cannot."""
    held, ranked = contests(main), ranking(main).query("model != @ENSEMBLE")
    if partly := ranked.query("macro_f1.isna() and tasks_behind == 0")["model"].tolist():
        return f"it was not set against {listed(partly)} on every task"
    if not main.knows_groups:
        return "this study does not record which reports belong to one group"
    standings = (_standings(main, contest, len(held)).items() for contest in held)
    behind = {model for own in standings for model, standing in own if standing == BEHIND}
    if set(ranked["model"]) - behind - {winner}:
        return f"over {len(held)} tasks that could be chance"
    return ""


@per_study
def cautions(study: Study) -> list[str]:
    """Why the recommendation says less than it seems to."""
    table, settings = summary(study.headline()), study.settings
    found = []
    fewest = table["test_reports"].min()
    if fewest < FEW_TEST_REPORTS and not settings.training.folds:
        how = "leave out the given splits and set" if settings.data.gives_splits else "set"
        found.append(
            f"A test split of {fewest} reports cannot rank models that are close. Cross-validation "
            f"tests every report: {how} folds = 5 under [training] in the study file."
        )
    sizes = (
        (one.report_groups.max() + 1, len(one.truth)) for one, *_ in contests(study.headline())
    )
    if few := [groups for groups, reports in sizes if groups < min(FEW_GROUPS, reports)]:
        found.append(
            f"The test reports form only {min(few)} group(s) of a patient's reports or copies, so "
            "the intervals are wide, or are missing where there is one group."
        )
    if len(silent := table[table["unanswered"] > 0]):
        counts = [
            "{unanswered} of {model} on {task}".format_map(row) for row in silent.to_dict("records")
        ]
        found.append(f"Answers that are empty or no label count as wrong: {listed(counts)}.")
    models = table[table["model"].isin([run.model for run in study.planned])]
    if once := models.loc[models["seeds"] == 1, "model"].unique().tolist():
        found.append(
            f"With one seed, the intervals of {listed(once)} leave out the luck of training."
        )
    statuses = [run.record.status for run in study.ended]
    if diverged := statuses.count("diverged"):
        found.append(f"{diverged} run(s) diverged, and their seeds are left out of the scores.")
    if collapsed := statuses.count("collapsed"):
        found.append(
            f"{collapsed} run(s) predict one label only, and count with the scores they earned."
        )
    if waiting := len(study.planned) - len(study.ended):
        found.append(f"{waiting} run(s) have not finished, so this may change.")
    return found


@per_study
def models_sheet(study: Study) -> Sheet:
    table = summary(study.headline())
    means = ranking(study).set_index("model")
    parts = list(map(part_title, table["task"], table["variant"]))
    scores = {
        (row["model"], part): with_spread(row["macro_f1"], row["macro_f1_sd"])
        + MARKS[row["standing"]]
        for part, row in zip(parts, table.to_dict("records"), strict=True)
    }
    groups = dict(table[["model", "group"]].to_numpy())
    columns = list(dict.fromkeys(parts))
    rows, last_group = [], None
    for model in (name for name in (*study.models, ENSEMBLE, *BASELINES) if name in groups):
        row = [groups[model] if groups[model] != last_group else "", model]
        row += [scores.get((model, column), "–") for column in columns]
        if len(means):
            mean = means.reindex([model]).iloc[0]
            row.append(with_spread(mean["macro_f1"], mean["macro_f1_sd"]))
        rows.append(row)
        last_group = groups[model]
    return Sheet(
        "Models by tasks",
        "Macro-F1 on test reports, as mean ± deviation over seeds: ★ is the best of a column, and "
        "≈ is within noise of it.",
        ["Group", "Model", *columns, *(["Mean"] if len(means) else [])],
        rows,
        pd.concat([table, means.reset_index().assign(task="(mean)")])[table.columns],
    )


@per_study
def scores_chart(study: Study) -> Chart:
    table = summary(study)
    rows = table.assign(row=list(map(part_title, table["task"], table["variant"])))
    looks = model_looks(study, baselines=True)
    folds = study.settings.training.folds
    return Chart(
        "Scores",
        "Further right is better; lines are 95% intervals over the test reports"
        + (f" of all {folds} folds." if folds else ", and are wide when those are few."),
        scores_figure(rows, looks),
        table,
    )


def _charts(study: Study) -> Iterator[Row]:
    if len(summary(study.headline())):
        yield from (recommendation(study), *cautions(study))
        yield from (models_sheet(study), scores_chart(study))


ANALYSIS = Analysis(
    name="comparison",
    title="Which model to trust",
    version=2,
    needs_runs=False,
    kinds=[CLASSIFICATION],
    tables=[summary, ranking, differences],
    charts=_charts,
    caveats=unknown_patients,
)
