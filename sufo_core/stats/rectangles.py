"""Rectangle clusters in a plane, and the reports that fall outside them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

MIN_REPORTS = 5
# Of an axis's range. Identical texts differ by rounding, and must fall on the same side.
TOLERANCE = 1e-5

RECTANGLE_COLUMNS = ["label", "pc1_low", "pc1_high", "pc2_low", "pc2_high"]

Interval = tuple[float, float]


@dataclass(frozen=True)
class Rectangle:
    label: str
    pc1: Interval
    pc2: Interval

    @property
    def row(self) -> tuple[str, float, float, float, float]:
        return self.label, *self.pc1, *self.pc2

    def holds(self, points: np.ndarray) -> np.ndarray:
        low, high = np.transpose([self.pc1, self.pc2])
        return np.asarray(((points >= low) & (points <= high)).all(axis=1))


def find_rectangles(
    points: np.ndarray, labels: np.ndarray, predicted: np.ndarray, method: str, fence: float
) -> list[Rectangle]:
    """From the training reports, by the method `labels` or `kmeans`."""
    if method == "kmeans":
        return kmeans_rectangles(points, labels, fence)
    return label_rectangles(points, labels, predicted, fence)


def label_rectangles(
    points: np.ndarray, labels: np.ndarray, predicted: np.ndarray, fence: float = 3.0
) -> list[Rectangle]:
    """One rectangle a label, around the training reports that are rightly predicted as it."""
    slack = TOLERANCE * np.ptp(points, axis=0)
    rectangles = []
    for label in np.unique(labels):
        anchors = points[(labels == label) & (predicted == label)]
        if len(anchors) >= MIN_REPORTS:
            pc1, pc2 = (_interval(anchors[:, axis], fence, slack[axis]) for axis in (0, 1))
            rectangles.append(Rectangle(str(label), pc1, pc2))
    return rectangles


def kmeans_rectangles(
    points: np.ndarray, labels: np.ndarray, fence: float = 3.0
) -> list[Rectangle]:
    """The fullest crossings of each axis's clusters, each named after its commonest label."""
    from sklearn.cluster import KMeans  # Slow to import, and most studies never need it.

    n_labels = len(np.unique(labels))
    intervals = []
    for values, wanted in zip(points.T, (n_labels, 1 if n_labels == 2 else 3), strict=True):
        kmeans = KMeans(min(wanted, len(np.unique(values))), n_init=10, random_state=0)
        clusters = kmeans.fit_predict(values[:, None])
        slack = TOLERANCE * np.ptp(values)
        intervals.append([_interval(values[clusters == c], fence, slack) for c in set(clusters)])
    crossings = []
    for pc1, pc2 in product(*intervals):
        names, counts = np.unique(labels[Rectangle("", pc1, pc2).holds(points)], return_counts=True)
        if len(names):
            crossings.append((counts.sum(), Rectangle(str(names[counts.argmax()]), pc1, pc2)))
    crossings.sort(key=lambda crossing: -crossing[0])
    return [rectangle for _, rectangle in crossings[:n_labels]]


def place(points: np.ndarray, labels: np.ndarray, rectangles: Sequence[Rectangle]) -> np.ndarray:
    """For each report: inside its label's rectangle, misplaced in another's, or an outlier."""
    in_own, in_any = np.zeros((2, len(points)), dtype=bool)
    for rectangle in rectangles:
        held = rectangle.holds(points)
        in_any |= held
        in_own |= held & (labels == rectangle.label)
    return np.where(in_own, "inside", np.where(in_any, "misplaced", "outlier"))


def distance_from_own(
    points: np.ndarray, labels: np.ndarray, rectangles: Sequence[Rectangle]
) -> np.ndarray:
    """How far each report lies outside its label's rectangle, in that rectangle's own sides.

    A label with no rectangle says nothing of any one report, so it gives 0.
    """
    distance = np.full(len(points), np.inf)
    for rectangle in rectangles:
        low, high = np.transpose([rectangle.pc1, rectangle.pc2])
        beyond = np.maximum(low - points, points - high).clip(0) / np.maximum(high - low, 1e-30)
        own = labels == rectangle.label
        distance[own] = np.minimum(distance, beyond.max(axis=1))[own]
    return np.where(np.isfinite(distance), distance, 0)


def overlaps(rectangles: Sequence[Rectangle]) -> list[tuple[str, str]]:
    """The pairs of labels that the two axes do not part."""

    def meet(first: Interval, second: Interval) -> bool:
        return first[0] <= second[1] and second[0] <= first[1]

    return [
        (one.label, other.label)
        for one, other in combinations(rectangles, 2)
        if one.label != other.label and meet(one.pc1, other.pc1) and meet(one.pc2, other.pc2)
    ]


def _interval(values: np.ndarray, fence: float, slack: float) -> Interval:
    first, third = np.quantile(values, [0.25, 0.75], method="linear")
    reach = fence * (third - first) + slack
    within = values[(values >= first - reach) & (values <= third + reach)]
    if not len(within):
        within = values
    return float(within.min() - slack), float(within.max() + slack)
