"""What an analysis may ask of one run: as its training ends, or later from the study folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from sufo_core.corpus.reports import report_parts
from sufo_core.hashing import digest
from sufo_core.stats.probing import LinearHead
from sufo_core.stats.sparsity import Head
from sufo_core.study.cache import FEATURES, HEAD, POOLS, RANDOM_FEATURES, Cache
from sufo_core.study.format import FINE_TUNED, RANDOM
from sufo_core.study.reader import Run, Study
from sufo_core.study.run import RunId
from sufo_core.tasks import CLASSIFICATION

RETRAIN = "To mend it, delete those folders; `sufo run` then trains the runs again."


class FeaturesMissingError(Exception):
    REASON = f"it needs features that the study's cache does not hold. {RETRAIN}"


@dataclass(frozen=True, kw_only=True)
class RunData:
    id: RunId
    study_folder: Path
    label_names: list[str]
    reports: pd.DataFrame  # report_id, split, label and, in a similarity task, score
    epochs: Sequence[float]
    grid: Callable[[str], np.ndarray]  # of a view: (layers, epochs from 0, its reports, 2)
    copies: Callable[[], np.ndarray]  # (reports,), equal for texts that are nearly the same
    texts: Callable[[], Sequence[Sequence[str]]]  # each report's whole text, or its pair
    has_head: bool  # whether the trained head could be had apart from its model
    # These are at hand only as training ends.
    live_head: Head | None = None
    extract_random: Callable[[], np.ndarray] | None = None

    @classmethod
    def stored(cls, study: Study, run: Run) -> Self:
        ids = run.predictions["report_id"]
        return cls(
            id=run.id,
            study_folder=study.folder,
            label_names=study.label_names(run.id.task),
            reports=run.predictions,
            epochs=run.record.epochs,
            grid=run.coordinates,
            copies=lambda: study.copies[ids].to_numpy(),
            texts=lambda: [
                report_parts(*row) for row in study.reports.loc[ids, ["text", "second"]].to_numpy()
            ],
            has_head=run.record.head == "trained",
        )

    @cached_property
    def labels(self) -> np.ndarray:
        return CLASSIFICATION.targets(self.reports["label"], self.label_names)

    @cached_property
    def splits(self) -> np.ndarray:
        return self.reports["split"].to_numpy(str)

    def features(self, stage: str) -> np.ndarray:
        """The classification token's hidden states: (layers, reports, width)."""
        if stage == RANDOM and self.extract_random:
            return self.cache(stage).array(RANDOM_FEATURES, self.extract_random)
        return self._load(stage, RANDOM_FEATURES if stage == RANDOM else FEATURES)

    def pools(self, stage: str) -> np.ndarray:
        """Pooled tokens of a similarity run's `analysed_rows`: (layers, POOLS, pairs, width)."""
        return self._load(stage, self.pools_name)

    def head(self) -> Head | None:
        """From the last layer's features to logits."""
        if self.live_head or not self.has_head:
            return self.live_head
        if not (stored := self.cache(FINE_TUNED).bundle(HEAD)):
            raise FeaturesMissingError
        return LinearHead(**stored)

    def per_stage(self, stage: str, name: str, work: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """Do `work`, but once for all seeds where the stage comes before fine-tuning."""
        if stage == FINE_TUNED:
            return work()
        return self.cache(stage).table(f"{name}-{digest(stage, self._key)}.parquet", work)

    def cache(self, stage: str) -> Cache:
        key = self.id.key if stage == FINE_TUNED else self.id.pretrained_key
        return Cache(self.study_folder, key)

    @property
    def pools_name(self) -> str:
        return POOLS.format(digest(self.splits.tolist()))

    @cached_property
    def _key(self) -> str:
        recorded = self.reports.filter(["report_id", "split", "label", "score"])
        return digest(recorded.to_numpy().tolist(), self.label_names)

    def _load(self, stage: str, name: str) -> np.ndarray:
        if not self.cache(stage).has(name):
            raise FeaturesMissingError
        return self.cache(stage).load(name)
