"""Which training reports each model flags as outliers, over its seeds."""

import pandas as pd

from sufo_core.stats import overlap as overlaps
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study
from sufo_core.study.tables import joined

COLUMNS = ["task", "model", "report_id", "label", "seeds", "flagging_seeds", "flagged"]


def flags(study: Study) -> pd.DataFrame:
    """The training outliers of any seed, and how many of the model's seeds flag each."""
    by_task = (_by_model(study.only(task)) for task in study.settings.tasks)
    return joined((table for models in by_task for table in models.values()), COLUMNS)


def overlap(study: Study) -> pd.DataFrame:
    """How many flagged reports each two models share."""
    tasks = study.settings.tasks
    parts = (overlaps.overlap(flagged_reports(study, task)).assign(task=task) for task in tasks)
    return joined(parts, ["task", *overlaps.COLUMNS])


def flags_side_by_side(study: Study, task: str) -> pd.DataFrame:
    """By report id and label, each model's "2 of 3" seeds. The most widely flagged come first."""
    by_model = _by_model(study.only(task))
    votes = joined(by_model.values(), COLUMNS).set_index(["report_id", "label"])
    share = (votes["flagging_seeds"] / votes["seeds"]).groupby(["report_id", "label"]).sum()
    votes["tally"] = votes["flagging_seeds"].astype(str) + " of " + votes["seeds"].astype(str)
    wide = votes.pivot(columns="model", values="tally").reindex(columns=list(by_model))
    return wide.reindex(share.sort_values(ascending=False, kind="stable").index).fillna("none")


def flagged_reports(study: Study, task: str) -> dict[str, set[str]]:
    """For each model with a run that learned: the ids that most of its seeds flag."""
    by_model = _by_model(study.only(task)).items()
    return {model: set(table.loc[table["flagged"], "report_id"]) for model, table in by_model}


@per_study
def _by_model(study: Study) -> dict[str, pd.DataFrame]:
    """Of one task. A seed flags an outlier of most of its folds that trained on the report."""
    tables = {}
    for model in study.models:
        runs = [run for run in study.labelled().runs(learned_only=True) if run.id.model == model]
        if not runs:
            continue
        train = pd.concat(run.placed.assign(seed=run.id.seed) for run in runs)
        train = train[train["split"] == "train"]
        is_outlier = (train["status"] == "outlier").groupby(
            [train["report_id"], train["label"], train["seed"]]
        )
        votes = overlaps.seed_votes(is_outlier.mean() > 0.5, ["report_id", "label"])
        tables[model] = votes[votes["flagging_seeds"] > 0].assign(task=runs[0].id.task, model=model)
    return tables
