"""Each run's scores and history, and the study's inputs, as tables."""

from dataclasses import fields

import numpy as np
import pandas as pd

from sufo_core.analyses.base import Analysis
from sufo_core.corpus.splits import SPLITS
from sufo_core.stats.validation import Validation
from sufo_core.study.format import RUN_COLUMNS
from sufo_core.study.reader import Run, Study
from sufo_core.study.tables import stack_rows, stack_runs
from sufo_core.tasks import SIMILARITY


def scores(study: Study) -> pd.DataFrame:
    """Macro-F1 and accuracy of each run on each split; for a similarity task, Pearson."""
    columns = ["split", "macro_f1", "accuracy", *["pearson"] * (SIMILARITY in study.kinds)]

    def rows(run: Run) -> list[tuple[object, ...]]:
        names = study.label_names(run.id.task)
        found = {
            split: run.kind.metrics(own, names) for split, own in run.predictions.groupby("split")
        }
        return [(one, *(found[one].get(name, np.nan) for name in columns[1:])) for one in SPLITS]

    return stack_rows(study.runs(), columns, rows)


def history(study: Study) -> pd.DataFrame:
    """Loss and scores at each validation."""
    columns = [field.name for field in fields(Validation)]
    return stack_runs(
        study.runs(), columns, lambda run: run.table("history").reindex(columns=columns)
    )


def left_out(study: Study) -> pd.DataFrame:
    """The reports that each task does not use, and why."""
    return study.input_table("left_out").copy()


def splits(study: Study) -> pd.DataFrame:
    """Each report's split, for each task and fold."""
    return study.input_table("splits").copy()


def passages(study: Study) -> pd.DataFrame:
    """The characters of each report that the models read."""
    return study.input_table("passages").copy()


def runs(study: Study) -> pd.DataFrame:
    """Each planned run, its status and its time."""
    records = {run.id: run.record.model_dump() for run in study.ended}
    rows = [
        run.model_dump() | records.get(run, {"status": "waiting"}) for run in study.manifest.runs
    ]
    columns = ["status", "best_epoch", "learning_rate", "seconds", "device", "model_revision"]
    return pd.DataFrame(rows, columns=[*RUN_COLUMNS, "origin", *columns])


ANALYSIS = Analysis(
    name="runs",
    title="Runs",
    needs_runs=False,
    tables=[scores, history, runs, left_out, splits, passages],
)
