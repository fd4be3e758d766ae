"""95% intervals from resampling groups of reports, with the variation between seeds added.

A group is a patient's reports and their copies. They err together, so they are drawn together.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy  # Its parts load on first use, so that reading results waits for none.

ALPHA = 0.05
NORMAL_QUANTILE = 1.959964  # at 1 - ALPHA / 2
DRAWS = 2000
# More groups are dealt at random into this many blocks, which estimate the same variance.
MAX_BLOCKS = 1000


@dataclass(frozen=True)
class Estimate:
    """A score as a mean over seeds, or the difference between two."""

    value: float
    draws: np.ndarray  # (DRAWS,), the value on each resample of the groups
    groups: float  # their effective number
    seed_variances: tuple[tuple[float, int], ...]  # of each mean, with its degrees of freedom

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The paired difference of two estimates from one `Bootstrap`."""
        variances = self.seed_variances + other.seed_variances
        return Estimate(self.value - other.value, self.draws - other.draws, self.groups, variances)

    def interval(self, comparisons: int = 1, lowest: float = -1) -> tuple[float, float]:
        """An interval that holds with 95% confidence together with `comparisons` - 1 others.

        Each side of the percentile interval gives a standard error, so that a skew is kept. The
        multiplier is Student's t, with Satterthwaite's degrees of freedom and Bonferroni's level.
        It is cut to between `lowest` and 1, and is NaN for a single group.
        """
        draws = self.draws[np.isfinite(self.draws)]
        if self.groups <= 1 or not len(draws):
            return np.nan, np.nan
        sides = np.diff(np.quantile(draws, [ALPHA / 2, 0.5, 1 - ALPHA / 2])) / NORMAL_QUANTILE
        # Resampling underestimates a variance by one group's share.
        between_groups = sides**2 * self.groups / (self.groups - 1)
        between_seeds = sum(variance for variance, _ in self.seed_variances)
        parts = [(between_groups.mean(), max(self.groups - 1, 1)), *self.seed_variances]
        instability = sum(variance**2 / freedom for variance, freedom in parts)
        freedom = (between_groups.mean() + between_seeds) ** 2 / instability if instability else 1
        multiplier = scipy.special.stdtrit(freedom, 1 - ALPHA / 2 / comparisons)
        below, above = multiplier * np.sqrt(between_groups + between_seeds)
        return float(max(self.value - below, lowest)), float(min(self.value + above, 1))


class Bootstrap:
    """Seeded draws with replacement of whole groups, from each report's group (reports,)."""

    def __init__(self, groups: np.ndarray) -> None:
        self.groups = np.asarray(pd.factorize(groups)[0])
        count, rng = self.groups.max() + 1, np.random.default_rng(0)
        blocks = (rng.permutation(count) % MAX_BLOCKS)[self.groups]
        sizes = np.bincount(blocks)
        self._order = np.argsort(blocks, kind="stable")
        self._starts = sizes.cumsum() - sizes
        # Kish's effective number: a few large groups count for less than many equal ones.
        self._effective = float(sizes.sum() ** 2 / (sizes @ sizes))
        drawn = rng.integers(len(sizes), size=(DRAWS, len(sizes)))
        drawn += len(sizes) * np.arange(DRAWS)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        self._counts = np.vstack([np.ones(len(sizes)), counts])

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Sum (reports, ...) over the reports and then over each draw: (1 + DRAWS, ...)."""
        by_block = np.add.reduceat(values[self._order], self._starts, dtype=float)
        return np.tensordot(self._counts, by_block, axes=1)

    def estimate(self, scores: np.ndarray) -> Estimate:
        """From each seed's score (1 + DRAWS, seeds), worked out from `totals`."""
        seeds = scores.shape[1]
        variances = ((float(scores[0].var(ddof=1)) / seeds, seeds - 1),) if seeds > 1 else ()
        means = scores.mean(axis=1)
        return Estimate(float(means[0]), means[1:], self._effective, variances)


def design_effect(residuals: np.ndarray, groups: np.ndarray) -> float:
    """How many reports are worth one independent report, for a sum of `residuals` (reports,).

    It is 1 where each report stands alone, and never less. Residuals that are all zero say
    nothing of how alike a group's reports are, so these are then taken to be the same.
    """
    values = residuals if residuals.any() else np.ones(len(residuals))
    by_group = np.bincount(pd.factorize(groups)[0], weights=values)
    return max(float(by_group @ by_group / (values @ values)), 1)
