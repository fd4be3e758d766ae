"""The result tables that list a study's runs one under another, and its inputs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, fields

import numpy as np
import pandas as pd

from sufo_core.corpus.labels import label_indices
from sufo_core.corpus.splits import SPLITS
from sufo_core.errors import SufoError
from sufo_core.stats.correlation import pearson
from sufo_core.stats.perplexity import Perplexity
from sufo_core.stats.rectangles import RECTANGLE_COLUMNS
from sufo_core.stats.rsa import MEASURES
from sufo_core.stats.scores import accuracy, confusion, macro_f1
from sufo_core.stats.validation import Validation
from sufo_core.study.format import RUN_COLUMNS, view_of
from sufo_core.study.reader import Run, Study

PLACE_COLUMNS = ["report_id", "split", "label", "predicted", "pc1", "pc2", "status"]


def scores(study: Study) -> pd.DataFrame:
    """Macro-F1 and accuracy of each run on each split; for a similarity task, Pearson."""

    def rows(run: Run) -> list[tuple[object, ...]]:
        if run.is_scored:
            by_split = {split: run.in_view(split)[["predicted", "score"]] for split in SPLITS}
            return [
                (split, np.nan, np.nan, float(pearson(*own.to_numpy().T)))
                for split, own in by_split.items()
            ]
        return [
            (split, float(macro_f1(counts)), float(accuracy(counts)), np.nan)
            for split, counts in _confusions(study, run).items()
        ]

    table = _stack_rows(study.runs(), ["split", "macro_f1", "accuracy", "pearson"], rows)
    return table if study.scored().runs() else table.drop(columns="pearson")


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

    return _stack_rows(study.labelled().runs(), ["split", "label", "reports", "accuracy"], rows)


def predictions(study: Study) -> pd.DataFrame:
    """Every report's prediction and place in each run."""
    return _stack(study.labelled().runs(), PLACE_COLUMNS, lambda run: run.placed)


def outliers(study: Study) -> pd.DataFrame:
    """The outliers and misplaced reports of each run."""
    return _stack(
        study.labelled().runs(learned_only=True),
        PLACE_COLUMNS,
        lambda run: run.placed[run.placed["status"] != "inside"],
    )


def rectangles(study: Study) -> pd.DataFrame:
    """The bounds of each run's rectangles."""
    return _stack_rows(
        study.labelled().runs(learned_only=True),
        RECTANGLE_COLUMNS,
        lambda run: [box.row for box in run.rectangles],
    )


def rsa(study: Study) -> pd.DataFrame:
    """Similarity of each layer before and after fine-tuning."""
    return stored(study, "rsa", ["layer", "depth", *MEASURES])


def model_rsa(study: Study) -> pd.DataFrame:
    """Similarity of each two models at the same relative depth, before and after fine-tuning."""
    ended = {run.id for run in study.ended}
    parts = []
    for pair in study.manifest.pairs:
        one, other = (study.manifest.runs[place] for place in pair.runs)
        if one in ended and (table := study.comparison(pair.key)) is not None:
            parts.append(table.assign(**one.columns(), other=other.model, other_seed=other.seed))
    columns = ["other", "other_seed", "stage", "depth", "layer", "other_layer", *MEASURES]
    return joined(parts, RUN_COLUMNS + columns)


def probing(study: Study) -> pd.DataFrame:
    """Test scores of a linear probe on each layer: with random weights, pretrained, fine-tuned."""
    return stored(
        study.labelled(), "probing", ["stage", "layer", "penalty", "macro_f1", "accuracy"]
    )


def variance(study: Study) -> pd.DataFrame:
    """The share of the fine-tuned last layer's variance in each principal component."""
    return stored(study.labelled(), "variance", ["component", "explained", "cumulative"])


def component_probing(study: Study) -> pd.DataFrame:
    """Test scores when the head sees only the bottom k principal components."""
    return _stack(
        study.labelled().runs(),
        ["head", "k", "macro_f1", "accuracy"],
        lambda run: run.table("component_probing").assign(head=run.record.head),
    )


def perplexity(study: Study) -> pd.DataFrame:
    """How surprised each pretrained model is by the reports, or why it cannot be asked."""
    rows = {}
    for run in study.runs():
        found = run.record.perplexity
        scores = asdict(found) if isinstance(found, Perplexity) else {"note": found}
        rows[run.id.task, run.id.variant, run.id.model] = run.id.columns() | {"note": ""} | scores
    columns = ["task", "model", "variant", *(field.name for field in fields(Perplexity)), "note"]
    table = pd.DataFrame(list(rows.values()), columns=columns)
    return table.astype({"tokens": "Int64", "characters": "Int64"})


def trace(study: Study, report: str | None = None) -> pd.DataFrame:
    """One report's place in every cell of the grid: by default, each run's hardest report."""
    if report is not None and report not in study.text_hashes:
        raise SufoError("No report of this study has that id.")

    def rows(run: Run) -> list[tuple[object, ...]]:
        by_id = run.predictions.set_index("report_id")
        chosen = by_id["margin"].idxmin() if report is None else report
        if chosen not in by_id.index:
            return []
        view = view_of(str(by_id.at[chosen, "split"]))
        reports, grid = run.grid(view)
        points = grid[:, :, reports["report_id"].tolist().index(chosen)]
        return [
            (chosen, view, layer, epoch, *point)
            for layer, row in enumerate(points, start=1)
            for epoch, point in zip(run.record.epochs, row, strict=True)
        ]

    return _stack_rows(study.runs(), ["report_id", "view", "layer", "epoch", "pc1", "pc2"], rows)


def separation(study: Study) -> pd.DataFrame:
    """How far the labels have come apart in each cell of the grid."""
    return stored(study, "separation", ["view", "layer", "epoch", "label", "separation"])


def onset(study: Study) -> pd.DataFrame:
    """The layer and epoch from which the labels stay apart."""
    return stored(study, "onset", ["view", "label", "layer", "epoch"])


def history(study: Study) -> pd.DataFrame:
    """Loss and scores at each validation."""
    return stored(study, "history", [field.name for field in fields(Validation)])


def runs(study: Study) -> pd.DataFrame:
    """Each planned run, its status and its time."""
    records = {run.id: run.record.model_dump() for run in study.ended}
    rows = [
        run.model_dump() | records.get(run, {"status": "waiting"}) for run in study.manifest.runs
    ]
    columns = ["status", "best_epoch", "learning_rate", "seconds", "device", "model_revision"]
    return pd.DataFrame(rows, columns=[*RUN_COLUMNS, "origin", *columns])


def left_out(study: Study) -> pd.DataFrame:
    """The reports that each task does not use, and why."""
    return study.input_table("left_out").copy()


def splits(study: Study) -> pd.DataFrame:
    """Each report's split, for each task and fold."""
    return study.input_table("splits").copy()


def passages(study: Study) -> pd.DataFrame:
    """The characters of each report that the models read."""
    return study.input_table("passages").copy()


def joined(parts: Iterable[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    filled = [part for part in parts if len(part)]
    if not filled:
        return pd.DataFrame(columns=columns)
    return pd.concat(filled, ignore_index=True)[columns]


def _confusions(study: Study, run: Run) -> dict[str, np.ndarray]:
    names = study.label_names(run.id.task)
    truth, predicted = (
        label_indices(run.predictions[side], names) for side in ("label", "predicted")
    )
    members = {split: (run.predictions["split"] == split).to_numpy() for split in SPLITS}
    return {
        split: confusion(truth[rows], predicted[rows], len(names))
        for split, rows in members.items()
    }


def _stack(
    runs: Iterable[Run], columns: list[str], table_of: Callable[[Run], pd.DataFrame]
) -> pd.DataFrame:
    """Each run's table under the last, behind the columns that name the run."""
    filled = [(run.id.columns(), table) for run in runs if len(table := table_of(run))]
    names = pd.DataFrame([names for names, _ in filled], columns=RUN_COLUMNS)
    repeated = names.loc[names.index.repeat([len(table) for _, table in filled])]
    stacked = joined((table for _, table in filled), columns)
    return pd.concat([repeated.reset_index(drop=True), stacked], axis=1)


def stored(study: Study, name: str, columns: list[str]) -> pd.DataFrame:
    return _stack(study.runs(), columns, lambda run: run.table(name))


def _stack_rows(
    runs: Iterable[Run], columns: list[str], rows_of: Callable[[Run], Sequence[tuple[object, ...]]]
) -> pd.DataFrame:
    return _stack(runs, columns, lambda run: pd.DataFrame(list(rows_of(run)), columns=columns))
