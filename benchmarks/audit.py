"""How often the audit's 95% interval covers the true number of wrong labels that are left.

python -m benchmarks.audit
"""

from itertools import product

import numpy as np
import pandas as pd

from sufo_core.review.audit_interval import errors_left


def simulate(reports: int, rate: float, audited: int, trials: int) -> dict[str, float]:
    """The audit is drawn at any point of the review, which goes on down the queue meanwhile.

    Reviewers also read some suspects out of turn, may stop before the audit's end, and pass over
    wrong labels more often than right ones.
    """
    rng, rows = np.random.default_rng(0), []
    for _ in range(trials):
        is_wrong = rng.random(reports) < rate
        order = np.argsort(-(1.5 * is_wrong + rng.normal(size=reports)))
        drawn_at, stopped_at = np.sort(rng.integers(reports // 5, size=2))
        frame = order[drawn_at:]
        sample = rng.permutation(frame)[:audited]
        out_of_turn = rng.choice(order[: reports // 2], reports // 50)
        reached = sample[: rng.integers(audited // 2, audited + 1)]
        seen = {
            str(row): None if rng.random() < (0.05 if is_wrong[row] else 0.01) else is_wrong[row]
            for row in reached
        }
        seen |= {str(row): is_wrong[row] for row in (*order[:stopped_at], *out_of_turn)}
        left = errors_left(list(map(str, frame)), list(map(str, sample)), seen)
        true = is_wrong.sum() - sum(map(bool, seen.values()))
        rows.append((left.low <= true <= left.high, left.estimate - true, left.high - left.low))
    return pd.DataFrame(rows, columns=["covered", "bias", "width"]).mean().to_dict()


if __name__ == "__main__":
    cases = list(product((300, 2000), (0.01, 0.05, 0.2), (60, 200)))
    index = pd.MultiIndex.from_tuples(cases, names=["reports", "rate", "audited"])
    print(pd.DataFrame([simulate(*case, trials=500) for case in cases], index).round(3))
