"""Turns what users pass into the arrays that the analyses take, or says what is wrong."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sufo_core.corpus.labels import numbers_first
from sufo_core.corpus.splits import SPLITS
from sufo_core.errors import SufoError


def checked_numbers(given: ArrayLike, name: str, axes: Sequence[str]) -> np.ndarray:
    array = np.asarray(given)
    if array.ndim != len(axes) or not array.size or array.dtype.kind not in "fiu":
        raise SufoError(f"`{name}` needs numbers of shape ({', '.join(axes)}), not {array.shape}.")
    if not np.isfinite(array).all():
        raise SufoError(f"`{name}` holds NaN or infinity.")
    return array.astype(np.promote_types(array.dtype, np.float32), copy=False)


def label_texts(values: ArrayLike | Sequence[object]) -> list[str]:
    """3 and 3.0 are one label."""
    flat = np.asarray(values, dtype=object).ravel()
    if pd.isna(flat).any():
        raise SufoError("A label is missing. Leave that report out.")
    return [str(int(one) if isinstance(one, float) and one.is_integer() else one) for one in flat]


def checked_labels(labels: ArrayLike, reports: int) -> tuple[list[str], np.ndarray]:
    names, truth, _ = checked_predictions(labels)
    require_length("labels", len(truth), reports)
    return names, truth


def checked_predictions(
    labels: ArrayLike, *models: ArrayLike
) -> tuple[list[str], np.ndarray, list[np.ndarray]]:
    """The sorted labels, and the recorded and predicted ones as indices into them."""
    if np.ndim(labels) != 1 or not np.size(labels):
        raise SufoError("`labels` needs one label a report.")
    texts = [label_texts(one) for one in (labels, *models)]
    names = pd.Index(sorted(set().union(*texts), key=numbers_first))
    truth, *predictions = (names.get_indexer(pd.Index(one)) for one in texts)
    for model in models:
        require_length("predicted", np.shape(model)[-1] if np.ndim(model) else 0, len(truth))
    return names.tolist(), truth, [one.reshape(-1, len(truth)) for one in predictions]


def checked_groups(groups: ArrayLike | None, name: str, reports: int) -> np.ndarray:
    """A number for each group. A report whose group is missing or blank stands alone."""
    if groups is None:
        return np.arange(reports)
    given = pd.Series(np.asarray(groups, dtype=object).ravel())
    require_length(name, len(given), reports)
    codes = pd.factorize(given.mask(given == ""))[0]
    return np.where(codes < 0, reports + np.arange(reports), codes)


def checked_splits(splits: ArrayLike, reports: int, *needed: str) -> np.ndarray:
    named = np.asarray(splits).astype(str).ravel()
    require_length("splits", len(named), reports)
    if not set(needed) <= set(named) <= set(SPLITS):
        must = f", and name {' and '.join(needed)}" if needed else ""
        raise SufoError(f"`splits` must say train, validation or test for each report{must}.")
    return named


def require_length(name: str, found: int, reports: int) -> None:
    if found != reports:
        raise SufoError(f"`{name}` has {found} reports, where {reports} are expected.")
