import cmath

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit.arrays import to_pairs, to_points
from facefit.geometry.similarity import Similarity

similarities = st.builds(
    Similarity,
    st.builds(cmath.rect, st.floats(0.1, 100), st.floats(-3.14, 3.14)),
    st.complex_numbers(max_magnitude=1000),
)
SHAPE = to_points(np.random.default_rng(0).normal(size=(9, 2))).astype(complex)


@given(similarities)
def test_a_planted_similarity_is_found(planted):
    assert Similarity.between(SHAPE, planted(SHAPE)) == pytest.approx(planted, abs=1e-6)


@given(st.integers(0, 999))
def test_the_fit_is_least_squares(seed):
    target = to_points(np.random.default_rng(seed).normal(size=(9, 2)))
    expected = np.linalg.lstsq(np.column_stack([SHAPE, np.ones(9)]), target)[0]
    assert Similarity.between(SHAPE, target) == pytest.approx(expected, abs=1e-5)


@given(similarities, similarities)
def test_composing_and_inverting(first, second):
    assert second.after(first)(SHAPE) == pytest.approx(second(first(SHAPE)))
    assert first.inverse().after(first).departure() == pytest.approx(0, abs=1e-9)


@given(similarities)
def test_the_matrix_moves_pairs_alike(similarity):
    moved = np.c_[to_pairs(SHAPE), np.ones(9)] @ similarity.matrix().T
    assert moved == pytest.approx(to_pairs(similarity(SHAPE)), abs=1e-3)


def test_a_box_gives_its_centre_and_the_root_of_its_area():
    assert Similarity.of_box([10, 20, 14, 29]) == (6, 12 + 24.5j)
