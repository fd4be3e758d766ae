"""Agreement between people who answered the same questions, and the share of one answer."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from sufo_core.stats.bootstrap import design_effect
from sufo_core.stats.shares import wilson_interval

NAN = float("nan")


def cohens_kappa(first: Sequence[str], second: Sequence[str]) -> float:
    """Undefined where only one answer was ever given."""
    from sklearn.metrics import cohen_kappa_score  # Slow to import, as are those below.

    return float(cohen_kappa_score(first, second)) if len({*first, *second}) > 1 else NAN


def krippendorffs_alpha(answers: Sequence[Mapping[str, Hashable]]) -> float:
    """Nominal, from each question's answers by rater. Questions need two answers to count."""
    from nltk.metrics.agreement import AnnotationTask

    given = [
        (rater, question, answer)
        for question, by_rater in enumerate(answers)
        if len(by_rater) > 1
        for rater, answer in by_rater.items()
    ]
    return float(AnnotationTask(given).alpha()) if len({one[2] for one in given}) > 1 else NAN


def effective_counts(answers: Sequence[bool], groups: Sequence[Hashable]) -> tuple[int, int]:
    """The counts of yes and of all answers, as if they were independent (Rao and Scott).

    Reports of one group are alike, so they are worth fewer than their number.
    """
    if not len(answers):
        return 0, 0
    given = np.array(answers, dtype=float)
    effect = design_effect(given - given.mean(), np.array(list(groups), dtype=object))
    return round(given.sum() / effect), round(len(given) / effect)


def share_interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval."""
    low, high = wilson_interval(count / total, total) if total else (NAN, NAN)
    return float(low), float(high)


def shares_differ(counts: Sequence[int], totals: Sequence[int]) -> float:
    """The two-sided p-value of Fisher's exact test on two shares."""
    from scipy.stats import fisher_exact

    table = np.array([counts, np.subtract(totals, counts)])
    return float(fisher_exact(table).pvalue) if all(totals) else NAN
