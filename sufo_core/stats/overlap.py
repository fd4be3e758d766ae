"""How far seeds, and models, flag the same reports."""

from collections.abc import Mapping, Set
from itertools import product

import pandas as pd

COLUMNS = ["model", "other", "flagged", "other_flagged", "shared", "jaccard"]


def seed_votes(is_flagged: pd.Series, report: list[str]) -> pd.DataFrame:
    """From whether each seed flags each report, which the index levels `report` name."""
    votes = is_flagged.groupby(report).agg(["size", "sum"])
    votes = votes.set_axis(["seeds", "flagging_seeds"], axis=1).reset_index()
    return votes.assign(flagged=votes["flagging_seeds"] > votes["seeds"] / 2)


def overlap(flagged: Mapping[str, Set[object]]) -> pd.DataFrame:
    """A row for each two models, either way round, from the reports that each has flagged."""
    rows = []
    for (model, mine), (other, theirs) in product(flagged.items(), repeat=2):
        shared, either = len(mine & theirs), len(mine | theirs)
        jaccard = shared / either if either else float("nan")
        rows.append((model, other, len(mine), len(theirs), shared, jaccard))
    return pd.DataFrame(rows, columns=COLUMNS)
