"""How often two equal models give a winner, and how often an interval holds the true score.

Each simulated study has 240 test reports of two labels. Each model is right on 80% of the groups,
and right or wrong on all of a group's reports at once.

python -m benchmarks.intervals
"""

import numpy as np

from sufo_core.stats.bootstrap import Bootstrap
from sufo_core.stats.scores import NOISE, differing_groups, judge, macro_f1_estimate

STUDIES, REPORTS, ACCURACY = 1000, 240, 0.8


def simulate(size: int, *, grouped: bool) -> tuple[float, float]:
    rng, groups = np.random.default_rng(0), np.arange(REPORTS) // size
    bootstrap = Bootstrap(groups if grouped else np.arange(REPORTS))
    winners = covered = 0
    for _ in range(STUDIES):
        truth = rng.integers(2, size=REPORTS)
        is_right = (rng.random((2, 1, REPORTS // size)) < ACCURACY)[..., groups]
        given = np.where(is_right, truth, 1 - truth)
        one, other = (macro_f1_estimate(truth, own, 2, bootstrap) for own in given)
        differing = differing_groups(given[0], given[1], bootstrap.groups)
        winners += judge(one - other, differing, 1).outcome != NOISE
        low, high = one.interval()
        covered += low <= ACCURACY <= high
    return winners / STUDIES, covered / STUDIES


if __name__ == "__main__":
    for size in (1, 3, 8):
        for grouped in (True, False):
            drawn = "groups" if grouped else "reports"
            winners, covered = simulate(size, grouped=grouped)
            print(
                f"groups of {size}, drawing {drawn}: {winners:.1%} winners, {covered:.1%} covered"
            )
