"""SUFO's analyses on plain arrays, with no study. docs/researcher/arrays.md has examples.

Labels may be any values; tables give them as text. `splits` says train, validation or test for
each report. Predictions are (reports,), or (seeds, reports). `groups` names each report's patient,
or whatever else makes reports alike; intervals then resample whole groups.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sufo_core.arrays.checking import (
    checked_groups,
    checked_labels,
    checked_numbers,
    checked_predictions,
    checked_splits,
    label_texts,
    require_length,
)
from sufo_core.config.settings import Analysis
from sufo_core.config.study_file import changed_analysis
from sufo_core.corpus.splits import SPLITS
from sufo_core.corpus.subsets import draw_subsets
from sufo_core.errors import SufoError
from sufo_core.reading.baselines import baseline_predictions
from sufo_core.stats import dynamics as _dynamics
from sufo_core.stats import overlap as _overlap
from sufo_core.stats import perplexity as _perplexity
from sufo_core.stats import scores, sparsity, summaries
from sufo_core.stats.bootstrap import Bootstrap
from sufo_core.stats.probing import LinearHead, probe_layers
from sufo_core.stats.projection import fit_plane
from sufo_core.stats.rectangles import RECTANGLE_COLUMNS, find_rectangles, place
from sufo_core.stats.rsa import layer_similarity

LAYERS = ("layers", "reports", "width")


class Dynamics(NamedTuple):
    coordinates: np.ndarray  # (layers, epochs, reports, 2)
    separation: pd.DataFrame
    onset: pd.DataFrame


class Outliers(NamedTuple):
    reports: pd.DataFrame
    rectangles: pd.DataFrame


def summary(
    labels: ArrayLike, predicted: ArrayLike, groups: ArrayLike | None = None
) -> dict[str, float]:
    """Macro-F1 with its 95% interval, and accuracy."""
    names, truth, (predictions,) = checked_predictions(labels, predicted)
    bootstrap = Bootstrap(checked_groups(groups, "groups", len(truth)))
    estimate = scores.macro_f1_estimate(truth, predictions, len(names), bootstrap)
    return summaries.summarise(scores.confusion(truth, predictions, len(names)), estimate)


def label_summary(labels: ArrayLike, predicted: ArrayLike) -> pd.DataFrame:
    """Accuracy on each label."""
    names, truth, (predictions,) = checked_predictions(labels, predicted)
    return summaries.label_accuracy(scores.confusion(truth, predictions, len(names)), names)


def confusion(labels: ArrayLike, predicted: ArrayLike) -> pd.DataFrame:
    """Reports by recorded and predicted label."""
    names, truth, (predictions,) = checked_predictions(labels, predicted)
    return summaries.confusion_table(scores.confusion(truth, predictions, len(names)), names)


def difference(
    labels: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    comparisons: int = 1,
) -> dict[str, float | str]:
    """The first model's macro-F1 less the second's, with its paired 95% interval.

    Give the number of pairs that you compare as `comparisons`, and all the intervals hold together.
    """
    names, truth, (one, other) = checked_predictions(labels, first, second)
    if comparisons < 1:
        raise SufoError("`comparisons` counts the pairs of models, so it is at least 1.")
    linked = checked_groups(groups, "groups", len(truth))
    return asdict(scores.paired_difference(truth, one, other, len(names), linked, comparisons))


def disagreements(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """The positions of the reports on which two models' commonest predictions differ."""
    _, _, (one, other) = checked_predictions(np.atleast_2d(first)[0], first, second)
    return np.flatnonzero(scores.commonest(one) != scores.commonest(other))


def baselines(texts: ArrayLike, labels: ArrayLike, splits: ArrayLike) -> pd.DataFrame:
    """Each baseline's prediction for every report. `texts` is (reports,), or (reports, 2)."""
    rows = np.asarray(texts, dtype=object)
    names, truth = checked_labels(labels, len(rows))
    parts = [tuple(map(str, row)) for row in rows.reshape(len(rows), -1)]
    split_of = checked_splits(splits, len(rows), "train", "validation")
    if len(set(truth[split_of == "train"])) < 2:
        raise SufoError("The train split holds only one label.")
    return baseline_predictions(parts, truth, split_of, len(names)).map(names.__getitem__)


def probing(features: ArrayLike, labels: ArrayLike, splits: ArrayLike) -> pd.DataFrame:
    """Test scores of a linear probe on each layer of (layers, reports, width)."""
    layers = checked_numbers(features, "features", LAYERS)
    names, truth = checked_labels(labels, layers.shape[1])
    return probe_layers(layers, truth, checked_splits(splits, len(truth), *SPLITS), len(names))


def rsa(first: ArrayLike, second: ArrayLike) -> pd.DataFrame:
    """Pearson, Spearman and linear CKA between two (layers, reports, width), by relative depth."""
    one, other = checked_numbers(first, "first", LAYERS), checked_numbers(second, "second", LAYERS)
    require_length("second", other.shape[1], one.shape[1])
    return layer_similarity(one, other)


def dynamics(features: ArrayLike, labels: ArrayLike, copies: ArrayLike | None = None) -> Dynamics:
    """The layer × epoch grid of (epochs, layers, reports, width), with separation and onset.

    Reports with the same value in `copies` count once. By default, those with the same features.
    """
    epochs = checked_numbers(features, "features", ("epochs", *LAYERS))
    names, truth = checked_labels(labels, epochs.shape[2])
    grid = _dynamics.align(np.stack(list(map(_dynamics.project_layers, epochs)), axis=1))
    if copies is None:
        copies = [hash(epochs[:, :, report].tobytes()) for report in range(len(truth))]
    linked, columns = checked_groups(copies, "copies", len(truth)), range(len(epochs))
    return Dynamics(grid, *_dynamics.separation_and_onset(grid, truth, names, columns, linked))


def variance(features: ArrayLike) -> pd.DataFrame:
    """The share of the variance in each principal component of (reports, width)."""
    checked = checked_numbers(features, "features", LAYERS[1:])
    return sparsity.explained_variance(sparsity.principal_components(checked))


def component_probing(
    features: ArrayLike,
    labels: ArrayLike,
    splits: ArrayLike,
    head: tuple[ArrayLike, ArrayLike] | Callable[[np.ndarray], np.ndarray],
    outputs: Sequence[object] | None = None,
) -> pd.DataFrame:
    """Test scores from the bottom k components of (reports, width), for every k.

    `head` is a function from features to logits, or a linear layer's (weight, bias), the weight
    (labels, width). `outputs` gives the label of each logit: by default, the labels sorted.
    """
    last = checked_numbers(features, "features", LAYERS[1:])
    names, truth = checked_labels(labels, len(last))
    if outputs is not None:
        named = label_texts(outputs)
        if not set(names) <= set(named):
            raise SufoError("`outputs` must name every label.")
        names, truth = named, np.array([named.index(name) for name in names])[truth]
    if not callable(head):
        weight, bias = checked_numbers(head[0], "weight", ("labels", "width")), np.asarray(head[1])
        if weight.shape != (len(names), last.shape[1]) or bias.shape != (len(names),):
            raise SufoError(
                f"The head needs a weight {(len(names), last.shape[1])} and a bias ({len(names)},)."
            )
        head = LinearHead(weight.T, bias)
    if np.shape(head(last[:1].astype(float))) != (1, len(names)):
        raise SufoError(f"The head must give {len(names)} logits a report, one a label.")
    split_of = checked_splits(splits, len(last), "train", "test")
    train, test = split_of == "train", split_of == "test"
    components = sparsity.principal_components(last[train])
    return sparsity.component_probing(components, last[test], truth[test], head, len(names))


def perplexity(log_probabilities: ArrayLike, characters: int) -> dict[str, float]:
    """Per token and per character, from the natural logarithm of each token's probability."""
    logs = checked_numbers(log_probabilities, "log_probabilities", ("tokens",))
    if logs.max() > 0 or characters < 1:
        raise SufoError("Logarithms of probabilities are at most 0, and characters at least 1.")
    return asdict(_perplexity.perplexity(logs, characters))


def outliers(
    features: ArrayLike,
    labels: ArrayLike,
    predicted: ArrayLike,
    splits: ArrayLike | None = None,
    *,
    rectangles: str | None = None,
    fence: float | None = None,
) -> Outliers:
    """Each report's place and status, from the last layer (reports, width).

    Without `splits`, every report counts as a training report.
    """
    last = checked_numbers(features, "features", LAYERS[1:])
    names, truth, (predictions,) = checked_predictions(labels, predicted)
    require_length("labels", len(truth), len(last))
    recorded, usual = np.array(names)[[truth, scores.commonest(predictions)]]
    given = ["train"] * len(last) if splits is None else splits
    train = checked_splits(given, len(last), "train") == "train"
    method = changed_analysis(Analysis(), rectangles, fence)
    points = fit_plane(last[train]).project(last).astype(float)
    boxes = find_rectangles(
        points[train], recorded[train], usual[train], method.rectangles, method.fence
    )
    status = place(points, recorded, boxes)
    return Outliers(
        pd.DataFrame(
            {"label": recorded, "pc1": points[:, 0], "pc2": points[:, 1], "status": status}
        ),
        pd.DataFrame([box.row for box in boxes], columns=RECTANGLE_COLUMNS),
    )


def flags(is_outlier: ArrayLike) -> pd.DataFrame:
    """How many seeds flag each report, from booleans (seeds, reports)."""
    given = np.asarray(is_outlier)
    if given.ndim != 2 or given.dtype != bool:
        raise SufoError("`is_outlier` needs booleans of shape (seeds, reports).")
    reports = pd.Index(np.indices(given.shape)[1].ravel(), name="report")
    return _overlap.seed_votes(pd.Series(given.ravel(), reports), ["report"]).drop(columns="report")


def overlap(flagged: Mapping[str, Iterable[object]]) -> pd.DataFrame:
    """How many reports each two models share, from the ids that each has flagged."""
    return _overlap.overlap({model: set(ids) for model, ids in flagged.items()})


def subset(
    labels: ArrayLike,
    shares: Mapping[object, float],
    size: int | None = None,
    splits: ArrayLike | None = None,
) -> np.ndarray:
    """The positions of a subset with these shares of the labels, within each split."""
    names, truth = checked_labels(labels, np.size(labels))
    wanted = dict(zip(label_texts(list(shares)), shares.values(), strict=True))
    if sorted(wanted) != sorted(names) or min(wanted.values()) <= 0:
        raise SufoError(f"`shares` needs a share above 0 for each label: {', '.join(names)}.")
    strata = pd.Series(
        ["the reports"] * len(truth) if splits is None else checked_splits(splits, len(truth))
    )
    recorded = pd.Series(np.array(names)[truth])
    (rows,) = draw_subsets(recorded, strata, list(wanted), [list(wanted.values())], size).values()
    return rows.to_numpy()
