"""What models are given: a task's reports in one fold and variant."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sufo_core.corpus.labels import label_indices
from sufo_core.corpus.reports import Corpus, report_parts
from sufo_core.corpus.subsets import task_subsets
from sufo_core.hashing import digest
from sufo_core.pipeline.models import Models
from sufo_core.pipeline.reading import FoldReading
from sufo_core.reading.fitting import CrossFitted
from sufo_core.study.format import MAIN
from sufo_core.tasks import TaskKind, kind_of


@dataclass(frozen=True, eq=False)
class Texts:
    """For each report, one text or a pair."""

    rows: list[tuple[str, ...]]

    @cached_property
    def key(self) -> str:
        return digest(self.rows)


@dataclass(frozen=True, eq=False)
class Case:
    task: str
    kind: TaskKind
    variant: str
    fold: int
    is_fold: bool  # or the study's only split
    reports: pd.DataFrame  # report_id, split, label and, in a similarity task, score
    label_names: list[str]
    passages: Texts  # what SUFO's own runs read; with no such runs, the whole texts
    whole: Texts
    copy_of: np.ndarray  # (reports,), shared by texts that are nearly the same
    readers: CrossFitted | None  # that chose the passages
    models: Models | None  # that SUFO fine-tunes on it

    @cached_property
    def key(self) -> str:
        """Of the ids, splits and labels."""
        return digest(self.reports.to_numpy().tolist(), self.label_names)

    @cached_property
    def labels(self) -> np.ndarray:
        return label_indices(self.reports["label"], self.label_names)

    @property
    def truth(self) -> np.ndarray:
        """What a model learns to give."""
        return self.kind.targets(self.reports[self.kind.noun], self.label_names)

    @property
    def outputs(self) -> int:
        return self.kind.outputs(self.label_names)

    @cached_property
    def splits(self) -> np.ndarray:
        return self.reports["split"].to_numpy(str)


def task_cases(
    corpus: Corpus,
    task: str,
    splits: pd.DataFrame,
    readings: Sequence[FoldReading] = (),
    models: Models | None = None,
) -> Iterator[Case]:
    labelled, imbalance = corpus.tasks[task], corpus.settings.tasks[task].imbalance
    everything = {MAIN: labelled.labels.index} if imbalance is None or imbalance.whole else {}
    scores = {} if labelled.scores is None else {"score": labelled.scores}
    recorded, has_folds = {"label": labelled.labels} | scores, bool(corpus.settings.training.folds)
    for variant, ids in (everything | task_subsets(corpus, task, splits)).items():
        rows = list(corpus.reports.loc[ids, ["text", "second"]].itertuples(name=None))
        whole = Texts([report_parts(text, second) for _, text, second in rows])
        for fold, (_, in_fold) in enumerate(splits.groupby("fold")):
            reports = in_fold.set_index("report_id").loc[ids, ["split"]]
            yield Case(
                task=task,
                kind=kind_of(corpus.settings.tasks[task]),
                variant=variant,
                fold=fold,
                is_fold=has_folds,
                reports=reports.assign(**recorded).rename_axis("report_id").reset_index(),
                label_names=labelled.names,
                passages=_inputs(readings[fold], rows) if readings else whole,
                whole=whole,
                copy_of=corpus.reports.loc[ids, "copy_of"].to_numpy(),
                readers=readings[fold].readers if readings else None,
                models=models,
            )


def _inputs(reading: FoldReading, rows: Sequence[tuple[Any, ...]]) -> Texts:
    """Of rows (report id, text, second)."""
    given = reading.readers.reader.model_input
    return Texts([given(text, reading.passages[one], second) for one, text, second in rows])
