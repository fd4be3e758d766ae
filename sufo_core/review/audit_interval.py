"""How many errors a set of reports holds, from a random sample of it."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

TAIL = 0.025


@dataclass(frozen=True)
class Left:
    """The errors that nobody has found yet, with a 95% interval."""

    estimate: float
    low: int
    high: int
    sampled: int  # the sampled reports that it rests on
    population: int  # that they were drawn from
    unjudged: int  # of that population

    @property
    def reads_to_halve(self) -> int:
        """How many more sampled reports would about halve the interval, at the rate so far."""
        if self.low == self.high:
            return 0

        def is_halved(size: int) -> bool:
            wrong = round(size * self.estimate / self.unjudged)
            low, high = count_interval(self.population, size, wrong)
            return high - low <= (self.high - self.low) / 2

        sizes = range(self.sampled, self.population)
        return min(bisect_left(sizes, True, key=is_halved), self.unjudged)


def errors_left(
    frame: Sequence[str], sample: Sequence[str], is_wrong: Mapping[str, bool | None]
) -> Left | None:
    """None until there is something to go on.

    `frame` holds the reports that could be drawn, the most suspect first, and `sample` those that
    were, in the order drawn. `is_wrong` has every report that was looked at, in the sample or not,
    with None where that settled nothing.
    """
    # Reviewers go on with the queue meanwhile. What they have read from the top needs no estimate.
    known = set(takewhile(lambda one: is_wrong.get(one) is not None, frame))
    rest = [is_wrong.get(one) for one in frame if one not in known]
    # Reports that were read out of turn were not picked at random.
    read = [is_wrong[one] for one in takewhile(is_wrong.__contains__, sample) if one not in known]
    found, unjudged = rest.count(True), rest.count(None)
    if not unjudged:
        return Left(0, 0, 0, len(read), len(rest), 0)
    wrong, unsure = read.count(True), read.count(None)
    if len(read) == unsure:
        return None
    # A report that was passed over may be a hard one, so it counts both ways.
    low = count_interval(len(rest), len(read), wrong)[0]
    high = count_interval(len(rest), len(read), wrong + unsure)[1]
    low, high = (min(max(0, bound - found), unjudged) for bound in (low, high))
    estimate = min(max(low, unjudged * wrong / (len(read) - unsure)), high)
    return Left(estimate, low, high, len(read), len(rest), unjudged)


def count_interval(population: int, drawn: int, wrong: int) -> tuple[int, int]:
    """The exact 95% interval of a population's errors, from a sample without replacement."""
    from scipy.stats import hypergeom  # Slow to import.

    possible = range(wrong, population - (drawn - wrong) + 1)

    def is_enough(errors: int) -> bool:
        return bool(hypergeom.sf(wrong - 1, population, errors, drawn) > TAIL)

    def is_too_many(errors: int) -> bool:
        return bool(hypergeom.cdf(wrong, population, errors, drawn) <= TAIL)

    first, stop = (bisect_left(possible, True, key=test) for test in (is_enough, is_too_many))
    return possible[first], possible[stop - 1]
