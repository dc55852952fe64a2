import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facefit
from facefit.geometry.scheme import IBUG_68
from facefit.results.outlines import curves


@pytest.fixture(scope="module")
def faces(astronaut):
    return facefit.align(astronaut)


def loop(points):
    return curves(np.array(points, np.complex64), [(*range(len(points)), 0)])[0]


def crosses(curve):
    """Whether any two edges each have the other's ends on both sides."""
    sides = ((curve - curve[:-1, None]) * np.diff(curve).conj()[:, None]).imag
    straddles = sides[:, :-1] * sides[:, 1:] < -1e-14
    return (straddles & straddles.T).any()


@pytest.mark.parametrize("region", IBUG_68.regions)
def test_an_outline_is_a_mask_that_holds_its_region(faces, region):
    outline, points = faces[0].outline(region), faces[0].region(region)
    assert outline.dtype == np.float32
    assert np.array_equal(faces[[0, 0]].outline(region), [outline, outline])
    assert faces[:0].outline(region).shape == (0, len(outline), 2)
    depths = np.array([cv2.pointPolygonTest(outline, point, True) for point in points.tolist()])
    assert depths.min() > -0.05 and (region in ("nose", "mouth") or depths.max() < 0.05)
    mask = cv2.fillPoly(np.zeros((512, 512), np.uint8), faces.outline(region).round().astype(np.int32), 1)
    assert 0.7 < cv2.contourArea(outline) / cv2.contourArea(cv2.convexHull(points)) < 1.25 and mask.any()


def test_the_mouth_is_the_outer_lips(faces):
    assert np.array_equal(faces.outline("mouth"), faces.outline("outer_lips"))


def test_lids_on_two_circles_follow_them_into_sharp_corners():
    centre, radius = 4j, 5  # Through -3 and 3.
    upper = centre - 1j * radius * np.exp(1j * np.linspace(-1, 1, 4) * np.arcsin(0.6))
    curve = loop([*upper, *upper[2:0:-1].conj()])
    assert np.abs(np.abs(curve.real - 1j * np.abs(curve.imag) - centre) - radius).max() < 0.005
    turns = np.abs(np.degrees(np.angle(np.diff(curve) / np.roll(np.diff(curve), 1))))
    assert turns[[0, 24]] == pytest.approx(180 - 2 * np.degrees(np.arcsin(0.6)), abs=4)
    assert np.delete(turns, [0, 24]).max() < 4


def test_crowded_points_cause_no_overshoot():
    curve = loop([0, 0.2 - 0.1j, 0.3 - 0.1j, 10, 9.9 + 0.1j, 9.8 + 0.1j])
    assert curve.real.min() >= 0 and curve.real.max() <= 10 and np.abs(curve.imag).max() < 0.2


@given(
    seed=st.integers(0, 10**6), n=st.sampled_from([2, 3, 5]), gap=st.floats(0, 0.02), bend=st.floats(-1, 1)
)
def test_arcs_that_are_nearly_shut_never_cross(seed, n, gap, bend):
    rng = np.random.default_rng(seed)
    x = np.r_[0 : n + 2, n:0:-1] / (n + 1) + rng.uniform(-0.05, 0.05, 2 * n + 2)
    points = x + 1j * (bend * x * (1 - x) + rng.normal(0, gap, len(x)))
    curve = loop(points * np.exp(1j * rng.uniform(0, 7)))
    assert not crosses(curve) and curve[0] == curve[-1]


@pytest.mark.parametrize("value", [3, np.nan])
def test_points_that_coincide_or_are_unknown_stay_so(value):
    np.testing.assert_allclose(loop([value] * 6).real, value)
