"""The result tables of a study, one function each."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from sufo_core.analysis.scores import confusion, macro_f1, macro_f1_interval
from sufo_core.corpus.splits import SPLITS
from sufo_core.study.format import RUN_COLUMNS
from sufo_core.study.reader import Run, Study

PLACE_COLUMNS = ["report_id", "split", "label", "predicted", "pc1", "pc2", "status"]
SUMMARY_COLUMNS = [
    *("task", "model", "seeds", "test_reports"),
    *("macro_f1", "macro_f1_sd", "ci_low", "ci_high", "accuracy"),
]


def summary(study: Study) -> pd.DataFrame:
    """Test scores, pooled over folds, as a mean over seeds with a 95% interval."""
    rows = []
    folds = study.settings.training.folds or 1
    for (task, model), runs in groupby(study.runs(), lambda run: (run.id.task, run.id.model)):
        names = study.label_names(task)
        by_seed = (list(same) for _, same in groupby(runs, lambda run: run.id.seed))
        # A seed that lacks a fold was not tested on every report.
        pooled = [
            pd.concat(_split(run, "test") for run in same) for same in by_seed if len(same) == folds
        ]
        if not pooled:
            continue
        truth = _indices(pooled[0]["label"], names)
        predictions = np.stack([_indices(seed["predicted"], names) for seed in pooled])
        f1 = pd.Series([float(macro_f1(confusion(truth, p, len(names)))) for p in predictions])
        interval = macro_f1_interval(truth, predictions, len(names))
        accuracy = (predictions == truth).mean()
        rows.append((task, model, len(f1), len(truth), f1.mean(), f1.std(), *interval, accuracy))
    return pd.DataFrame(rows, columns=SUMMARY_COLUMNS)


def scores(study: Study) -> pd.DataFrame:
    """Macro-F1 and accuracy of each run on each split."""

    def rows(run: Run) -> list[tuple[object, ...]]:
        return [
            (split, float(macro_f1(counts)), counts.trace() / counts.sum())
            for split, counts in _confusions(study, run).items()
        ]

    return _stack_rows(study.runs(), ["split", "macro_f1", "accuracy"], rows)


def label_scores(study: Study) -> pd.DataFrame:
    """Accuracy of each run on each split and label."""

    def rows(run: Run) -> list[tuple[object, ...]]:
        return [
            (split, label, row.sum(), row[index] / row.sum())
            for split, counts in _confusions(study, run).items()
            for index, (label, row) in enumerate(
                zip(study.label_names(run.id.task), counts, strict=True)
            )
            if row.any()
        ]

    return _stack_rows(study.runs(), ["split", "label", "reports", "accuracy"], rows)


def predictions(study: Study) -> pd.DataFrame:
    """Every report's prediction and place in each run."""
    return _stack(study.runs(), PLACE_COLUMNS, lambda run: run.placed)


def outliers(study: Study) -> pd.DataFrame:
    """The outliers and misplaced reports of each run."""
    return _stack(
        study.runs(learned_only=True),
        PLACE_COLUMNS,
        lambda run: run.placed[run.placed["status"] != "inside"],
    )


def rectangles(study: Study) -> pd.DataFrame:
    """The bounds of each run's rectangles."""
    return _stack_rows(
        study.runs(learned_only=True),
        ["label", "pc1_low", "pc1_high", "pc2_low", "pc2_high"],
        lambda run: [(box.label, *box.pc1, *box.pc2) for box in run.rectangles],
    )


def rsa(study: Study) -> pd.DataFrame:
    """Similarity of each layer before and after fine-tuning."""
    return _stack(study.runs(), ["layer", "pearson", "spearman"], lambda run: run.table("rsa"))


def separation(study: Study) -> pd.DataFrame:
    """How far the labels have come apart in each cell of the grid."""
    columns = ["view", "layer", "epoch", "label", "separation"]
    return _stack(study.runs(), columns, lambda run: run.table("separation"))


def onset(study: Study) -> pd.DataFrame:
    """The layer and epoch from which the labels stay apart."""
    return _stack(study.runs(), ["view", "label", "layer", "epoch"], lambda run: run.table("onset"))


def history(study: Study) -> pd.DataFrame:
    """Loss and macro-F1 at each validation."""
    columns = ["step", "epoch", "train_loss", "validation_loss", "validation_macro_f1"]
    return _stack(study.runs(), columns, lambda run: run.table("history"))


def runs(study: Study) -> pd.DataFrame:
    """Each planned run, its status and its time."""
    records = {run.id: run.record.model_dump() for run in study.ended}
    rows = [run.columns() | records.get(run, {"status": "waiting"}) for run in study.manifest.runs]
    columns = ["status", "best_epoch", "learning_rate", "seconds", "device", "model_revision"]
    return pd.DataFrame(rows, columns=RUN_COLUMNS + columns)


def left_out(study: Study) -> pd.DataFrame:
    """The reports that each task does not use, and why."""
    return study.input_table("left_out").copy()


def splits(study: Study) -> pd.DataFrame:
    """Each report's split, for each task and fold."""
    return study.input_table("splits").copy()


def passages(study: Study) -> pd.DataFrame:
    """The characters of each report that the models read."""
    return study.input_table("passages").copy()


def _split(run: Run, split: str) -> pd.DataFrame:
    return run.predictions[run.predictions["split"] == split]


def _indices(labels: pd.Series, names: list[str]) -> np.ndarray:
    return pd.Index(names).get_indexer(pd.Index(labels))


def _confusions(study: Study, run: Run) -> dict[str, np.ndarray]:
    names = study.label_names(run.id.task)
    truth, predicted = (_indices(run.predictions[side], names) for side in ("label", "predicted"))
    members = {split: (run.predictions["split"] == split).to_numpy() for split in SPLITS}
    return {
        split: confusion(truth[rows], predicted[rows], len(names))
        for split, rows in members.items()
    }


def _stack(
    runs: Iterable[Run], columns: list[str], table_of: Callable[[Run], pd.DataFrame]
) -> pd.DataFrame:
    """Each run's table under the last, behind the columns that name the run."""
    parts = [table_of(run).assign(**run.id.columns())[RUN_COLUMNS + columns] for run in runs]
    filled = [part for part in parts if len(part)]
    if not filled:
        return pd.DataFrame(columns=RUN_COLUMNS + columns)
    return pd.concat(filled, ignore_index=True)


def _stack_rows(
    runs: Iterable[Run], columns: list[str], rows_of: Callable[[Run], Sequence[tuple[object, ...]]]
) -> pd.DataFrame:
    return _stack(runs, columns, lambda run: pd.DataFrame(list(rows_of(run)), columns=columns))
