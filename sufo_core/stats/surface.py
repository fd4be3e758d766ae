"""Five features of a sentence pair's surface, and how a model's loss goes with them."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from sufo_core.stats.bootstrap import design_effect
from sufo_core.stats.correlation import pearson, ranks

FEATURES = ["length", "word_frequency", "unseen_words", "frequency_difference", "jaccard_distance"]
LOSS_COLUMNS = ["gold", "feature", "pairs", "spearman", "p_corrected", "note"]
ALL = "all"
MIN_PAIRS = 10
MAX_SCORES = 11  # that are kept apart; more are binned


def words(sentence: str) -> list[str]:
    return re.findall(r"\w+", sentence.lower())


def surface_features(pairs: Sequence[Sequence[str]], is_train: np.ndarray) -> pd.DataFrame:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # Slow to import.

    split = [list(map(words, pair)) for pair in pairs]
    counts = Counter(word for row in np.flatnonzero(is_train) for own in split[row] for word in own)
    rows = []
    for first, second in split:
        length = max((len(first) + len(second)) / 2, 1)
        one, other = (
            sum(counts[word] for word in own if word not in ENGLISH_STOP_WORDS)
            for own in (first, second)
        )
        unseen = sum(word not in counts for word in first + second)
        shared = len({*first} & {*second}) / max(len({*first, *second}), 1)
        rows.append(
            (length, (one + other) / length, unseen / length, abs(one - other) / length, 1 - shared)
        )
    return pd.DataFrame(rows, columns=FEATURES)


def loss_table(
    loss: np.ndarray, scores: np.ndarray, features: pd.DataFrame, groups: np.ndarray
) -> pd.DataFrame:
    """Correlate the loss with each feature, over all pairs and within each gold score.

    Each input has a row for each pair. Bonferroni's correction counts every test made.
    """
    binned = _binned(scores)
    strata = {ALL: np.ones(len(loss), bool)} | {f"{s:g}": binned == s for s in np.unique(binned)}
    rows = []
    for gold, members in strata.items():
        is_few = len(set(groups[members])) < MIN_PAIRS
        for name in FEATURES:
            own = loss[members], features[name].to_numpy()[members]
            note = "too few pairs" if is_few else "" if all(map(np.ptp, own)) else "does not vary"
            found = (np.nan, np.nan) if note else _spearman_test(*own, groups[members])
            rows.append((gold, name, members.sum(), *found, note))
    table = pd.DataFrame(rows, columns=LOSS_COLUMNS)
    return table.assign(p_corrected=(table["p_corrected"] * table["spearman"].count()).clip(0, 1))


def _spearman_test(
    first: np.ndarray, second: np.ndarray, groups: np.ndarray
) -> tuple[float, float]:
    """Spearman's correlation and the p-value of its t-test, on the effective number of pairs."""
    one, other = (ranks(values) - (len(values) + 1) / 2 for values in (first, second))
    rho, terms = float(pearson(one, other)), one * other
    freedom = max(len(terms) / design_effect(terms - terms.mean(), groups) - 2, 1)
    return rho, float(scipy.special.betainc(freedom / 2, 0.5, max(1 - rho**2, 0)))


def _binned(scores: np.ndarray) -> np.ndarray:
    """To halves on the usual scales of 4 to 5 points, and in like steps on others."""
    if len(np.unique(scores)) <= MAX_SCORES:
        return scores
    wanted = np.ptp(scores) / (MAX_SCORES - 1)
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(wanted))
    step = steps[steps >= wanted * (1 - 1e-9)][0]
    return np.asarray(np.floor(scores / step + 0.5) * step)
