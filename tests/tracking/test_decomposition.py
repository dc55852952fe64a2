import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit.tracking.piefa.decomposition import (
    Schedule,
    decompose,
    decompose_one,
    shrink_groups,
    shrink_singular_values,
)

TO_THE_END = Schedule(1500, 2.0, 1.0)


def planted(seed, n_shapes=8, n_points=30, part_size=4, n_dimensions=6, misaligned=0.15):
    """One face seen by every shape, with a few landmarks of each far off. Returns X, U, C and E."""
    rng = np.random.default_rng(seed)
    subspace = np.linalg.qr(rng.normal(size=(n_points * part_size, n_dimensions)))[0].T
    codes = np.tile(rng.normal(0, 3, n_dimensions), (n_shapes, 1))
    errors = rng.normal(0, 2, (n_shapes, n_points, part_size))
    errors *= rng.random((n_shapes, n_points, 1)) < misaligned
    parts = (codes @ subspace).reshape(errors.shape) + errors
    return [np.ascontiguousarray(array, np.float32) for array in (parts, subspace, codes, errors)]


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 24), st.integers(0, 24), st.floats(0, 5))
def test_singular_values_shrink_as_by_numpys_svd(seed, rows, columns, rank, threshold):
    rng = np.random.default_rng(seed)
    matrix = (rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, columns))).astype(np.float32)
    left, values, right = np.linalg.svd(matrix.astype(np.float64), full_matrices=False)
    expected = left * np.maximum(values - threshold, 0) @ right
    np.testing.assert_allclose(shrink_singular_values(matrix, threshold), expected, atol=2e-3)


def test_a_matrix_with_nan_does_not_end_a_track():
    assert not shrink_singular_values(np.float32([[1, np.nan], [2, 3]]), 0.5).any()


@pytest.mark.parametrize(
    ("group", "threshold", "expected"),
    [((3, 4), 1, (2.4, 3.2)), ((3, 4), 5, (0, 0)), ((3, 4), 0, (3, 4)), ((0, 0), 0, (0, 0))],
)
def test_a_group_shrinks_as_a_whole(group, threshold, expected):
    np.testing.assert_allclose(
        shrink_groups(np.float32([group]), 2, float(threshold))[0], expected, rtol=1e-6
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_planted_solution_is_recovered(seed):
    parts, subspace, codes, errors = planted(seed)
    found = decompose(parts, subspace, codes[:1], 6.0, Schedule(80, 0.5, 1.08))
    np.testing.assert_allclose(found.codes, codes, atol=0.01)
    np.testing.assert_allclose(found.residuals, errors.reshape(len(errors), -1), atol=0.01)
    np.testing.assert_allclose(found.errors, np.linalg.norm(errors, axis=2), atol=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_one_shape_is_decomposed_far_better_than_by_projection(seed):
    parts, subspace, codes, _ = planted(seed, n_shapes=1)
    projected = np.linalg.norm(subspace @ parts.ravel() - codes)
    assert np.linalg.norm(decompose_one(parts[0], subspace).codes - codes) < projected / 2


@pytest.mark.parametrize(("n_past", "rank_weight"), [(0, 0.0), (0, 3.0), (2, 3.0), (2, 6.0)])
def test_the_minimum_is_a_convex_solvers(n_past, rank_weight):
    cvxpy = pytest.importorskip("cvxpy")
    parts, subspace, codes, _ = planted(0, n_shapes=4, n_points=12, part_size=3, n_dimensions=4)
    rng = np.random.default_rng(1)
    parts += rng.normal(0, 0.2, parts.shape).astype(np.float32)
    past = (codes[:n_past] + rng.normal(0, 0.5, (n_past, 4))).astype(np.float32)

    unknown = cvxpy.Variable((4, 4))
    groups = cvxpy.reshape(parts.reshape(4, -1) - unknown @ subspace, (48, 3), order="C")
    rank = cvxpy.normNuc(cvxpy.vstack([unknown, past]) if n_past else unknown)
    cvxpy.Problem(cvxpy.Minimize(rank_weight * rank + cvxpy.sum(cvxpy.norm(groups, axis=1)))).solve(
        "CLARABEL"
    )

    found = decompose(parts, subspace, past, rank_weight, TO_THE_END)
    np.testing.assert_allclose(found.codes, unknown.value, atol=5e-3)
