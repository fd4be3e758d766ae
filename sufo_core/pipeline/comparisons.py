"""Results that belong to no one run: the baselines, and the similarity of two models."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import pandas as pd

from sufo_core.hashing import digest
from sufo_core.pipeline.cache import FEATURES, Cache
from sufo_core.stats.rsa import layer_similarity
from sufo_core.study.format import FINE_TUNED, PRETRAINED, comparison_path
from sufo_core.study.manifest import Manifest, PairId
from sufo_core.study.run import RunId
from sufo_core.study.writer import write_comparison


def pair_ids(runs: Sequence[RunId]) -> list[PairId]:
    """Each two models, seed beside seed as far as both have them."""
    places: dict[tuple[str, str, int], dict[str, list[int]]] = defaultdict(dict)
    for place, run in enumerate(runs):
        places[run.task, run.variant, run.fold].setdefault(run.model, []).append(place)
    return [
        PairId(runs=(one, other), key=digest(runs[one].key, runs[other].key))
        for by_model in places.values()
        for mine, theirs in combinations(by_model.values(), 2)
        for one, other in zip(mine, theirs, strict=False)
    ]


def compare_models(folder: Path, manifest: Manifest) -> None:
    """A pair is left out if either run diverged, or if its features were deleted."""
    known: dict[tuple[str, ...], pd.DataFrame] = {}
    for pair in manifest.pairs:
        runs = [manifest.runs[place] for place in pair.runs]
        stages = {
            PRETRAINED: tuple(run.pretrained_key for run in runs),
            FINE_TUNED: tuple(run.key for run in runs),
        }
        if comparison_path(folder, pair.key).exists() or not all(
            Cache(folder, key).has(FEATURES) for keys in stages.values() for key in keys
        ):
            continue
        for keys in set(stages.values()) - known.keys():
            known[keys] = layer_similarity(*(Cache(folder, key).load(FEATURES) for key in keys))
        tables = [known[keys].assign(stage=stage) for stage, keys in stages.items()]
        write_comparison(folder, pair.key, pd.concat(tables))
