"""Plans which runs of two models are set against each other."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from sufo_core.hashing import digest
from sufo_core.study.manifest import PairId
from sufo_core.study.run import RunId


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
