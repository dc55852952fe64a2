import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit.arrays import to_pairs, to_points
from facefit.descriptors.base import sample_maps
from facefit.descriptors.learned import standardise

RAMPS = np.dstack([*np.indices((12, 12), np.float32)[::-1]] * 4)  # Each cell holds its x, y four times.


@given(st.integers(0, 999), st.sampled_from([1, 68, 40_000]))
def test_sampling_is_bilinear_and_the_edge_repeats(seed, n):
    places = to_points(np.random.default_rng(seed).uniform(-3, 15, (n, 2, 2)))
    expected = np.tile(to_pairs(places).clip(0, 11), 4).reshape(n, -1)
    assert np.abs(sample_maps(RAMPS, places) - expected).max() <= 1 / 60


def test_each_map_is_read_at_its_own_places_and_has_its_own_edge():
    places = np.complex64([[[1 + 30j]], [[2 - 30j]]])
    samples = sample_maps(np.array([RAMPS, RAMPS + 100]), places)
    np.testing.assert_array_equal(samples[:, :2], [[1, 11], [102, 100]])


@pytest.mark.parametrize("place", [np.nan, np.inf, -1e30, 1e30j])
def test_wild_places_stay_on_the_map(place):
    samples = sample_maps(RAMPS, np.full((3, 4), place, np.complex64))
    assert ((samples >= 0) & (samples <= 11)).all()


def test_the_network_sees_the_same_face_in_dim_light(astronaut):
    crop = astronaut[None, 60:188, 160:288, 1]
    assert np.abs(standardise(crop.copy()).astype(int) - standardise(crop // 2 + 5)).mean() < 3
