import cvxpy
import numpy as np

from facefit.cascade.confidence import sigmoid
from facefit.training.logistic import regress_odds


def test_it_agrees_with_a_convex_solver():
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
