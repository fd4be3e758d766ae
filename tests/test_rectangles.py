import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sufo_core.stats.rectangles import (
    Rectangle,
    kmeans_rectangles,
    label_rectangles,
    overlaps,
    place,
)


def clusters(sizes=(60, 30, 8), seed=0):
    centres = np.repeat([[-10, 0], [10, 1], [0, 8]], sizes, axis=0)
    noise = np.random.default_rng(seed).uniform(-1, 1, centres.shape)
    return centres + noise, np.repeat(["a", "b", "c"], sizes)


def test_strays_are_outliers_and_wrong_labels_are_misplaced():
    points, predicted = clusters()
    labels = predicted.copy()
    points[0], points[1], predicted[1] = (-3, 0), (10, 1), "b"
    rectangles = label_rectangles(points, labels, predicted)
    assert [box.label for box in rectangles] == ["a", "b", "c"]
    assert rectangles[0].pc1 == pytest.approx((points[2:60, 0].min(), points[2:60, 0].max()), 1e-4)
    assert place(points, labels, rectangles).tolist() == ["outlier", "misplaced"] + ["inside"] * 96


def test_a_label_that_is_not_learned_has_no_rectangle():
    points, labels = clusters()
    predicted = np.where(np.arange(98) >= 94, "a", labels)
    assert [box.label for box in label_rectangles(points, labels, predicted)] == ["a", "b"]
    predicted[94] = "c"
    assert len(label_rectangles(points, labels, predicted)) == 3


def test_a_rectangle_reaches_as_far_as_its_fence_and_no_further():
    values = np.array([-12.1, -11.9, 0, 0, 2, 4, 4, 15.9, 16.1])  # The quartiles are 0 and 4.
    labels = np.full(9, "a")
    (box,) = label_rectangles(np.column_stack([values, values]), labels, labels, fence=3)
    assert box.pc1 == pytest.approx((-11.9, 15.9), abs=0.01)


def test_identical_reports_are_not_parted_by_rounding():
    points, labels = clusters()
    points[:60] = -10
    points[:5] += 1e-6
    assert set(place(points, labels, label_rectangles(points, labels, labels))) == {"inside"}


def test_the_papers_rectangles_are_the_fullest_crossings():
    points, labels = clusters((60, 30, 0))
    points[0] = (-10, 30)
    rectangles = kmeans_rectangles(points, labels)
    assert [box.label for box in rectangles] == ["a", "b"]
    assert place(points, labels, rectangles).tolist() == ["outlier"] + ["inside"] * 89


def test_overlap_needs_both_axes():
    boxes = [
        Rectangle("a", (0, 2), (0, 2)),
        Rectangle("b", (1, 3), (1, 3)),
        Rectangle("c", (0, 3), (5, 6)),
    ]
    assert overlaps(boxes) == [("a", "b")]


@given(st.integers(0, 1000), st.floats(1e-3, 1e3))
def test_statuses_do_not_depend_on_an_axis_scale_or_sign(seed, scale):
    points, labels = clusters(seed=seed)
    points += 0.3 * np.random.default_rng(seed).standard_t(1.5, points.shape)
    first, second = (
        place(plane, labels, label_rectangles(plane, labels, labels)).tolist()
        for plane in (points, points * [-scale, 1])
    )
    assert first == second
    assert first.count("inside") > len(first) / 2
