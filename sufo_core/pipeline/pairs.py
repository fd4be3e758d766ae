"""The layer-wise analyses of a similarity run."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from sufo_core.pipeline.cache import Cache
from sufo_core.pipeline.cases import Case
from sufo_core.stats.decoding import decode_layers
from sufo_core.stats.pair_rsa import COLUMNS, pair_rsa
from sufo_core.stats.surface import surface_features
from sufo_core.study.format import FINE_TUNED, PRETRAINED

# Dissimilarity matrices grow with the square of this.
MAX_PAIRS = 500
ENOUGH_TEST_PAIRS = 100
FEWEST_PAIRS = 10
TABLES = ("decoding", *COLUMNS)

# (layers, POOLS, pairs, width) of the analysed rows: before fine-tuning, if asked for, and after.
Pools = tuple[Callable[[], np.ndarray], np.ndarray]


def analysed_rows(splits: np.ndarray) -> np.ndarray:
    """A seeded sample of the test pairs; where those are few, of the validation pairs too."""
    test = splits == "test"
    rows = np.flatnonzero(test if test.sum() >= ENOUGH_TEST_PAIRS else splits != "train")
    return np.sort(np.random.default_rng(0).permutation(rows)[:MAX_PAIRS])


def pair_tables(case: Case, shared: Cache, pools: Pools) -> dict[str, pd.DataFrame]:
    """The pretrained model's are worked out once for all its seeds."""
    rows = analysed_rows(case.splits)
    if len(rows) < FEWEST_PAIRS:
        return dict.fromkeys(TABLES, pd.DataFrame())
    surface = surface_features(case.whole.rows, case.splits == "train").iloc[rows]

    def analyse(pooled: np.ndarray, stage: str) -> dict[str, pd.DataFrame]:
        scores = case.truth[rows]
        tables = {"decoding": decode_layers(pooled, scores)} | pair_rsa(pooled, scores, surface)
        return {name: table.assign(stage=stage, pairs=len(rows)) for name, table in tables.items()}

    pretrained, fine_tuned = pools
    untuned = cache(lambda: analyse(pretrained(), PRETRAINED))
    tuned = analyse(fine_tuned() if callable(fine_tuned) else fine_tuned, FINE_TUNED)

    def before(name: str) -> pd.DataFrame:
        return shared.table(f"{name}-{case.key}.parquet", lambda: untuned()[name])

    return {name: pd.concat([before(name), tuned[name]]) for name in TABLES}
