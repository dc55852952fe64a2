"""The benchmark's own measures, on cases that can be worked by hand."""

import numpy as np
import pytest

from benchmarks.accuracy.confidence import calibration_error, roc_area
from benchmarks.accuracy.detection import average_precision, match_boxes


def square(x, side):
    return [x, 0, x + side, side]


def test_a_face_counts_once_and_small_things_not_at_all():
    faces, counted = np.array([square(0, 50), square(100, 30)]), np.array([True, False])
    boxes = np.array([square(5, 50), square(0, 50), square(100, 30), square(200, 20), square(300, 40)])
    assert match_boxes(boxes, faces, counted).tolist() == [1, 0, -1, -1, 0]


def test_average_precision():
    assert average_precision(np.array([1, -1, 0, 1, 1, 0]), 4) == pytest.approx((1 + 0.75 + 0.75) / 4)


def test_measures_of_confidence():
    confidence, right = np.array([0.95, 0.95, 0.95, 0.15]), np.array([True, True, False, False])
    assert roc_area(confidence, right) == 0.75
    assert calibration_error(confidence, right) == pytest.approx((0.85 + 0.15) / 4)
