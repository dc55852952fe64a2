import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit.evaluation import measures

UNITS = [measures.outer_eye_distance, measures.pupil_distance, measures.face_size]


def test_units_on_a_planted_face():
    truth = np.full((68, 2), 50.0)
    truth[36:42], truth[42:48] = (30, 40), (70, 40)
    truth[36, 0], truth[45, 0], truth[8], truth[0] = 24, 76, (50, 100), (np.nan, np.nan)
    assert [unit(truth) for unit in UNITS] == pytest.approx([52, 42, (52 + 60) / 2])


def test_error_is_the_mean_distance_over_labelled_points():
    truth = np.array([[[0, 0], [10, 0], [np.nan, np.nan]]] * 2)
    fitted = np.array([[[3, 4], [10, 1], [99, 99]], np.full((3, 2), np.nan)])
    np.testing.assert_allclose(measures.errors(fitted, truth, np.array([50, 50])), [6, np.nan])


@given(st.integers(0, 999), st.floats(0.01, 100), st.floats(-1e3, 1e3), st.sampled_from(UNITS))
def test_error_is_the_same_at_any_size_and_place(seed, scale, shift, unit):
    fitted, truth = np.random.default_rng(seed).normal(size=(2, 4, 68, 2))
    moved = truth * scale + shift
    np.testing.assert_allclose(
        measures.errors(fitted * scale + shift, moved, unit(moved)),
        measures.errors(fitted, truth, unit(truth)),
        rtol=1e-6,
    )


def test_misses_count_against_every_measure():
    errors = np.array([2, 4, 30, np.nan])
    assert measures.capped(errors).tolist() == [2, 4, 20, 20]
    assert measures.failure_rate(errors, 8) == 0.5
    assert measures.share_within(errors, [1, 2, 100]).tolist() == [0, 0.25, 0.75]
    assert measures.area_under_curve(errors, 8) == (6 + 4) / 32


@given(st.lists(st.floats(0, 30) | st.just(np.nan), min_size=1, max_size=20))
def test_auc_is_the_integral_of_the_curve(errors):
    bounds = np.linspace(0, 8, 4001)
    integral = np.trapezoid(measures.share_within(np.array(errors), bounds), bounds) / 8
    assert measures.area_under_curve(np.array(errors), 8) == pytest.approx(integral, abs=1e-3)


def test_jitter_ignores_a_steady_offset_but_not_lag():
    truth = np.cumsum([0, 1, 3, 1, 3])[:, None, None] * np.array([[[1.0, 0], [1, 0]]])
    steady = measures.offsets(truth + 5, truth, np.full(5, 100))
    late = measures.offsets(truth[:-1], truth[1:], np.full(4, 100))
    assert measures.jitter(steady[:-1], steady[1:]) == 0
    assert measures.jitter(late[:-1], late[1:]) == 2


def test_the_49_points_leave_out_the_jaw_and_inner_mouth_corners():
    assert set(measures.SUBSETS[68]) - set(measures.SUBSETS[49]) == {*range(17), 60, 64}
    assert all(len(subset) == n for n, subset in measures.SUBSETS.items())
