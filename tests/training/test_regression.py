import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit.training.regression import N_FOLDS, Regression, principal_axes


def solved(inputs, targets, weights=None):
    regression = Regression([inputs.shape[1]], targets.shape[1])
    weights = np.ones(len(inputs)) if weights is None else weights
    for fold in range(N_FOLDS):
        regression.add(fold, *(values[fold::N_FOLDS] for values in (inputs, targets, weights)))
    return regression.solve()


@given(st.integers(0, 999))
def test_a_planted_map_is_found_and_noise_is_shrunk(seed):
    rng = np.random.default_rng(seed)
    inputs, planted = rng.normal(3, 1, (200, 40)), rng.normal(size=40)
    noise = rng.normal(size=200)
    solution = solved(inputs, np.column_stack([inputs @ planted + 2, noise]))[-1]
    np.testing.assert_allclose(inputs @ solution[:-1, 0] + solution[-1, 0], inputs @ planted + 2, atol=0.1)
    unshrunk = np.linalg.lstsq(inputs - inputs.mean(axis=0), noise)[0]
    assert np.linalg.norm(solution[:-1, 1]) < 0.7 * np.linalg.norm(unshrunk)


def test_a_folds_solution_knows_nothing_of_that_fold():
    targets = (np.arange(40) % N_FOLDS == 2)[:, None] * 1.0
    np.testing.assert_allclose(
        solved(np.zeros((40, 1)), targets)[:, -1, 0], [1 / 3, 1 / 3, 0, 1 / 3, 1 / 4], 1e-4
    )


def test_weights_weigh():
    targets = np.repeat([[0.0], [1.0]], 20, axis=0)
    assert solved(np.zeros((40, 1)), targets, np.repeat([1, 3], 20))[-1, -1, 0] == pytest.approx(0.75, 1e-4)


@pytest.mark.parametrize(("shape", "rank"), [((60, 200), 9), ((200, 30), 9), ((40, 50), 2), ((9, 9), 0)])
def test_principal_axes_are_the_singular_vectors(shape, rank):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(shape[0], rank)) * 0.7 ** np.arange(rank) @ rng.normal(size=(rank, shape[1]))
    axes, expected = principal_axes(rows.astype(np.float32), 4, rng), np.linalg.svd(rows)[2][: min(rank, 4)]
    np.testing.assert_allclose(np.abs(axes @ expected.T), np.eye(len(expected)), atol=1e-3)
