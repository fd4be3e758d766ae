"""External validation: a model's answers on new reports, against the labels that came with them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from sufo_core.stats.bootstrap import Bootstrap
from sufo_core.stats.correlation import pearson_estimate
from sufo_core.stats.scores import macro_f1_estimate
from sufo_core.study.batches import ACCEPTED, TaskModel
from sufo_core.tasks import SIMILARITY

COLUMNS = [
    *("task", "model", "reports", "metric", "score", "ci_low", "ci_high", "internal"),
    *("accuracy", "accepted", "accepted_accuracy"),
]


def external_scores(answers: pd.DataFrame, models: Mapping[str, TaskModel]) -> pd.DataFrame:
    """A row for each task with labels. `internal` is the same model's score on the test reports."""
    rows = []
    for task, own in labelled(answers).groupby("task", sort=False):
        about, bootstrap = models[str(task)], Bootstrap(pd.factorize(own["group"])[0])
        if about.kind == SIMILARITY.name:
            gold, predicted = own["label"].to_numpy(float), own["predicted"].to_numpy(float)
            metric, estimate = "pearson", pearson_estimate(predicted[None], gold, bootstrap)
            lowest, is_right = -1, own["label"].astype(float).between(own["low"], own["high"])
        else:
            both, names = pd.factorize(pd.concat([own["label"], own["predicted"]]))
            truth, predicted = np.split(both, 2)
            metric, estimate = (
                "macro_f1",
                macro_f1_estimate(truth, predicted[None], len(names), bootstrap),
            )
            lowest, is_right = 0, own["label"] == own["predicted"]
        is_accepted = own["status"] == ACCEPTED
        rows.append(
            (
                *(
                    task,
                    about.model,
                    len(own),
                    metric,
                    estimate.value,
                    *estimate.interval(lowest=lowest),
                ),
                *(about.test_scores[metric], is_right.mean(), is_accepted.mean()),
                is_right[is_accepted].mean(),
            )
        )
    return pd.DataFrame(rows, columns=COLUMNS)


def labelled(answers: pd.DataFrame) -> pd.DataFrame:
    """Without the study's own reports, whose labels the model may have learned."""
    return answers[(answers["label"] != "") & answers["predicted"].notna() & ~answers["is_known"]]
