import cvxpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit.cascade.confidence import sigmoid
from facefit.training.regression import N_FOLDS, Regression, regress_odds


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


def test_logistic_regression_agrees_with_a_convex_solver():
    rng = np.random.default_rng(0)
    inputs = rng.normal(1, 1, (600, 6)).astype(np.float32)
    targets = rng.random(600) < sigmoid(inputs @ rng.normal(size=6))
    weights, bias = cvxpy.Variable(6), cvxpy.Variable()
    odds = inputs @ weights + bias
    loss = cvxpy.sum(cvxpy.logistic(odds) - cvxpy.multiply(targets, odds)) / 600
    cvxpy.Problem(cvxpy.Minimize(loss + 0.01 / 2 * cvxpy.sum_squares(weights))).solve()
    np.testing.assert_allclose(
        np.append(*regress_odds(inputs, targets, 0.01)), [*weights.value, bias.value], atol=0.03
    )


def test_targets_all_alike_give_finite_odds_that_say_so():
    weights, bias = regress_odds(np.zeros((50, 3), np.float32), np.ones(50), 0.01)
    assert not weights.any()
    assert 3 < bias < 10
