"""Fits the linear baselines of each task and fold."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from sufo_core.config.models import TFIDF
from sufo_core.hashing import digest
from sufo_core.pipeline.cases import Case
from sufo_core.study.format import comparison_path
from sufo_core.study.manifest import BaselineId
from sufo_core.study.writer import write_comparison


def baseline_id(case: Case) -> BaselineId:
    key = digest("baselines", case.key, case.passages.key)
    return BaselineId(task=case.task, fold=case.fold, variant=case.variant, key=key)


def fit_baselines(folder: Path, cases: Sequence[Case]) -> None:
    for case in cases:
        key = baseline_id(case).key
        if comparison_path(folder, key).exists():
            continue
        from sufo_core.reading import baselines
        from sufo_core.stats import surface

        texts, names = case.passages.rows, np.array(case.label_names)
        if case.is_scored:
            found = surface.surface_features(case.whole.rows, case.splits == "train")
            found[TFIDF] = baselines.baseline_scores(texts, case.truth, case.splits)
        else:
            found = baselines.baseline_predictions(texts, case.labels, case.splits, len(names))
            found = pd.DataFrame({name: names[found[name]] for name in found.columns})
        write_comparison(folder, key, case.reports.join(found)[case.splits == "test"])
