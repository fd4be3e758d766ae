"""The imbalance experiment's subsets: equal in size, each with its own shares of the labels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sufo_core.corpus.labels import label_key
from sufo_core.corpus.reports import Corpus
from sufo_core.corpus.splits import require_usable
from sufo_core.errors import SufoError
from sufo_core.hashing import digest


def task_subsets(corpus: Corpus, task: str, splits: pd.DataFrame) -> dict[str, pd.Index]:
    """The report ids of each variant, from the task's rows (fold, report_id, split)."""
    imbalance, labelled = corpus.settings.tasks[task].imbalance, corpus.tasks[task]
    if imbalance is None:
        return {}
    spelling = {label_key(name): name for name in labelled.names}
    if sorted(map(label_key, imbalance.labels)) != sorted(spelling):
        raise SufoError(
            f"Task {task}: imbalance.labels must name each label once: {', '.join(labelled.names)}."
        )
    by_report = splits.set_index("report_id")
    if corpus.settings.training.folds:
        strata = "fold " + by_report.loc[by_report["split"] == "test", "fold"].astype(str)
    else:
        strata = by_report["split"]
    names = [spelling[label_key(label)] for label in imbalance.labels]
    try:
        subsets = draw_subsets(labelled.labels, strata, names, imbalance.shares, imbalance.size)
    except SufoError as error:
        raise SufoError(f"Task {task}: {error}") from None
    for ids in subsets.values():
        for _, fold in splits.groupby("fold"):
            require_usable(
                task, labelled.labels[ids], dict(fold[["report_id", "split"]].to_numpy())
            )
    return subsets


def draw_subsets(
    labels: pd.Series,
    strata: pd.Series,
    names: list[str],
    shares: Sequence[Sequence[float]],
    size: int | None = None,
) -> dict[str, pd.Index]:
    """The index entries of each subset. Every stratum has the shares; subsets overlap all they can.

    Without a size, the subsets are as large as the labels allow.
    """
    order = sorted(labels.index, key=lambda entry: digest("subset", str(entry)))
    reports = pd.DataFrame({"label": labels, "stratum": strata}).loc[order]
    reports["turn"] = reports.groupby(["stratum", "label"]).cumcount()
    held = pd.crosstab(reports["stratum"], reports["label"]).reindex(columns=names, fill_value=0)
    mixes = np.array(shares, dtype=float)
    room = np.array([_largest_size(counts, mixes) for counts in held.to_numpy()])
    if size is not None and size > room.sum():
        raise SufoError(f"the labels allow subsets of at most {room.sum()} reports, not {size}.")
    sizes = room if size is None else _apportion(size, room)

    subsets = {}
    for mix in mixes:
        variant = ":".join(f"{share:g}" for share in mix)
        wanted = np.array([_apportion(part, mix) for part in sizes])
        if not wanted.all():
            stratum, label = np.argwhere(wanted == 0)[0]
            raise SufoError(
                f"at {variant}, a subset of {sizes.sum()} has no {names[label]!r} report in "
                f"{held.index[stratum]}. It needs more reports, or a larger share."
            )
        quota = wanted[
            held.index.get_indexer(pd.Index(reports["stratum"])),
            held.columns.get_indexer(pd.Index(reports["label"])),
        ]
        subsets[variant] = reports.index[reports["turn"] < quota].sort_values()
    return subsets


def _apportion(total: int, weights: np.ndarray) -> np.ndarray:
    """Whole numbers in proportion to the weights; the largest remainders are rounded up."""
    exact = total * weights / weights.sum()
    counts = np.floor(exact).astype(int)
    counts[np.argsort(counts - exact, kind="stable")[: total - counts.sum()]] += 1
    return np.asarray(counts)


def _largest_size(held: np.ndarray, mixes: np.ndarray) -> int:
    size = int((held * mixes.sum(axis=1, keepdims=True) / mixes).min())
    while all((_apportion(size + 1, mix) <= held).all() for mix in mixes):
        size += 1
    return size
