"""Which model to trust, in words, with the table of models by tasks behind it."""

from collections.abc import Sequence

import pandas as pd

from sufo_core.charts import Sheet, part_title, with_spread
from sufo_core.config.models import BASELINES
from sufo_core.study import comparison
from sufo_core.study.comparison import BEHIND, BEST
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study

# Below this, a 95% interval is wider than the usual gap between two good encoders.
FEW_TEST_REPORTS = 300
MARKS = {BEST: " ★", BEHIND: ""}
WITHIN_NOISE_MARK = " ≈"


@per_study
def verdict(study: Study) -> str:
    main = study.only()
    ranking = comparison.ranking(main).dropna(subset="macro_f1")
    models = ranking[~ranking["model"].isin(BASELINES)]
    if models.empty:
        return "No model has been tested on every whole task, so there is no overall verdict."
    leader, score = ranking.iloc[0][["model", "macro_f1"]]
    opening = f"{leader} has the highest mean macro-F1, {score:.3f}."
    unbeaten = ranking.loc[ranking["tasks_behind"] == 0, "model"].tolist()
    if not unbeaten:
        return f"{opening} Every model is clearly behind on some task, so choose task by task."
    if len(unbeaten) > 1:
        return (
            f"{opening} These reports cannot choose between {_listed(unbeaten)}: on no task is "
            "one of them clearly behind the best."
        )
    if unbeaten[0] in BASELINES:
        return f"{opening} Every model is clearly behind on some task, and {unbeaten[0]} is not."
    return f"{opening} Trust {unbeaten[0]} first: it alone is never clearly behind on a task."


@per_study
def cautions(study: Study) -> list[str]:
    """Why the verdict says less than it seems to."""
    summary, settings = comparison.summary(study.headline()), study.settings
    found = []
    fewest = summary["test_reports"].min()
    if fewest < FEW_TEST_REPORTS and not settings.training.folds:
        how = "leave out the given splits and set" if settings.data.gives_splits else "set"
        found.append(
            f"A test split of {fewest} reports cannot rank models that are close. Cross-validation "
            f"tests every report: {how} folds = 5 under [training] in the study file."
        )
    models = summary[~summary["model"].isin(BASELINES)]
    if once := models.loc[models["seeds"] == 1, "model"].unique().tolist():
        found.append(
            f"With one seed, the intervals of {_listed(once)} leave out the luck of training."
        )
    statuses = [run.record.status for run in study.ended]
    if diverged := statuses.count("diverged"):
        found.append(f"{diverged} run(s) diverged, and their seeds are left out of the scores.")
    if collapsed := statuses.count("collapsed"):
        found.append(f"{collapsed} run(s) predict one label only, and pull their means down.")
    if waiting := len(study.manifest.runs) - len(study.ended):
        found.append(f"{waiting} run(s) have not finished, so this may change.")
    return found


@per_study
def models_by_tasks(study: Study) -> Sheet:
    summary = comparison.summary(study.headline())
    means = comparison.ranking(study).set_index("model")
    parts = list(map(part_title, summary["task"], summary["variant"]))
    cells = {
        (row["model"], part): with_spread(row["macro_f1"], row["macro_f1_sd"])
        + MARKS.get(row["standing"], WITHIN_NOISE_MARK)
        for part, row in zip(parts, summary.to_dict("records"), strict=True)
    }
    groups = dict(summary[["model", "group"]].to_numpy())
    columns = list(dict.fromkeys(parts))
    rows, last_group = [], None
    for model in (name for name in (*study.models, *BASELINES) if name in groups):
        row = [groups[model] if groups[model] != last_group else "", model]
        row += [cells.get((model, column), "–") for column in columns]
        if len(means):
            mean = means.reindex([model]).iloc[0]
            row.append(with_spread(mean["macro_f1"], mean["macro_f1_sd"]))
        rows.append(row)
        last_group = groups[model]
    return Sheet(
        "Models by tasks",
        "Macro-F1 on test reports, as mean ± deviation over seeds: ★ is the best of a column, and "
        "≈ is within noise of it.",
        ["Pre-training", "Model", *columns, *(["Mean"] if len(means) else [])],
        rows,
        pd.concat([summary, means.reset_index().assign(task="(mean)")])[summary.columns],
    )


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
