"""Which training reports each model flags as outliers, over its seeds."""

import pandas as pd

from sufo_core.stats import overlap as overlaps
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study
from sufo_core.tasks import CLASSIFICATION

COLUMNS = ["task", "model", "report_id", "label", "seeds", "flagging_seeds", "flagged"]


def flagged_reports(study: Study, task: str) -> dict[str, set[str]]:
    """For each model with a run that learned: the ids that most of its seeds flag."""
    by_model = flags_by_model(study.only(task)).items()
    return {model: set(table.loc[table["flagged"], "report_id"]) for model, table in by_model}


@per_study
def flags_by_model(study: Study) -> dict[str, pd.DataFrame]:
    """Of one task. A seed flags an outlier of most of its folds that trained on the report."""
    tables = {}
    for model in study.models:
        runs = [
            run
            for run in study.of_kind(CLASSIFICATION).runs(learned_only=True)
            if run.id.model == model
        ]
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
