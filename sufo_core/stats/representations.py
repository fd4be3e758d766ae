"""The ten ways to stand for a sentence pair, from one layer's pooled tokens."""

import numpy as np

from sufo_core.stats.correlation import cosine

POOLS = ("cls", "mean_a", "mean_b", "max_a", "max_b", "mean_all")
DECODED = (
    *("cls", "avg_reps_concat", "max_reps_concat", "sent_avg_difference", "sent_max_difference"),
    *("sent_a_avg_max_concat", "sent_b_avg_max_concat"),
)
REPRESENTATIONS = (*DECODED, "avg_representation", "avg_sent_cosine_dist", "max_sent_cosine_dist")


def representations(pooled: np.ndarray) -> dict[str, np.ndarray]:
    """From (POOLS, pairs, width): each representation as (pairs, its own width)."""
    cls, mean_a, mean_b, max_a, max_b, mean_all = pooled
    vectors = (
        cls,
        np.hstack([mean_a, mean_b]),
        np.hstack([max_a, max_b]),
        np.abs(mean_a - mean_b),
        np.abs(max_a - max_b),
        np.hstack([mean_a, max_a]),
        np.hstack([mean_b, max_b]),
        mean_all,
        1 - np.nan_to_num(cosine(mean_a, mean_b))[:, None],
        1 - np.nan_to_num(cosine(max_a, max_b))[:, None],
    )
    return dict(zip(REPRESENTATIONS, vectors, strict=True))
