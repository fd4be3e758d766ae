"""What models are given: a task's reports in one fold and variant."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sufo_core.corpus.labels import label_indices
from sufo_core.corpus.reports import Corpus, report_parts
from sufo_core.corpus.subsets import task_subsets
from sufo_core.hashing import digest
from sufo_core.reading.focus import Span
from sufo_core.reading.passages import model_input
from sufo_core.study.format import MAIN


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
    variant: str
    fold: int
    is_fold: bool  # or the study's only split
    reports: pd.DataFrame  # report_id, split, label and, in a similarity task, score
    label_names: list[str]
    passages: Texts  # what SUFO's own runs read; with no such runs, the whole texts
    whole: Texts

    @cached_property
    def key(self) -> str:
        """Of the ids, splits and labels."""
        return digest(self.reports.to_numpy().tolist(), self.label_names)

    @cached_property
    def labels(self) -> np.ndarray:
        return label_indices(self.reports["label"], self.label_names)

    @property
    def is_scored(self) -> bool:
        return "score" in self.reports

    @property
    def truth(self) -> np.ndarray:
        """What a model learns to give."""
        return self.reports["score"].to_numpy(float) if self.is_scored else self.labels

    @property
    def outputs(self) -> int:
        return 1 if self.is_scored else len(self.label_names)

    @cached_property
    def splits(self) -> np.ndarray:
        return self.reports["split"].to_numpy(str)


def task_cases(
    corpus: Corpus, task: str, splits: pd.DataFrame, passages: Mapping[str, list[Span]]
) -> Iterator[Case]:
    labelled, imbalance = corpus.tasks[task], corpus.settings.tasks[task].imbalance
    everything = {MAIN: labelled.labels.index} if imbalance is None or imbalance.whole else {}
    scores = {} if labelled.scores is None else {"score": labelled.scores}
    recorded, has_folds = {"label": labelled.labels} | scores, bool(corpus.settings.training.folds)
    for variant, ids in (everything | task_subsets(corpus, task, splits)).items():
        rows = list(corpus.reports.loc[ids, ["text", "second"]].itertuples(name=None))
        read = whole = Texts([report_parts(text, second) for _, text, second in rows])
        if passages:
            read = Texts([model_input(text, passages[one], second) for one, text, second in rows])
        for fold, (_, in_fold) in enumerate(splits.groupby("fold")):
            reports = in_fold.set_index("report_id").loc[ids, ["split"]]
            reports = reports.assign(**recorded).rename_axis("report_id").reset_index()
            yield Case(task, variant, fold, has_folds, reports, labelled.names, read, whole)
