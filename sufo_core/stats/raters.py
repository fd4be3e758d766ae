"""Agreement between people who answered the same questions, and the share of one answer."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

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


def share_interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval."""
    from scipy.stats import binomtest

    low, high = binomtest(count, total).proportion_ci(method="wilson") if total else (NAN, NAN)
    return float(low), float(high)


def shares_differ(counts: Sequence[int], totals: Sequence[int]) -> float:
    """The two-sided p-value of Fisher's exact test on two shares."""
    from scipy.stats import fisher_exact

    table = np.array([counts, np.subtract(totals, counts)])
    return float(fisher_exact(table).pvalue) if all(totals) else NAN
