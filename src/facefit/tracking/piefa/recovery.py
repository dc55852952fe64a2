"""What the errors E say about an ensemble: the best shape, and the best particles (PIEFA, section 3.4)."""

import math

import numpy as np

from facefit.arrays import Floats, Points
from facefit.tracking.kernels import kernel, square

# A landmark's cost includes this many times its particle's mean error, since its own error is noisy.
_MEAN_WEIGHT = 2.0
_TEMPERATURE = 0.25  # As a share of the best particle's mean error.


@kernel
def recover(shapes: Points, errors: Floats) -> tuple[Points, Floats, float]:
    """S* (Eq. 7), the error at each of its points, and how far the shapes lie from it on average.

    shapes, errors: (n_shapes, n_points).
    """
    weights = _landmark_weights(errors)
    best, best_errors, scatter = np.zeros(len(weights), np.complex64), np.zeros(len(weights), np.float32), 0.0
    for point in range(len(weights)):
        for k in range(len(errors)):
            best[point] += weights[point, k] * shapes[k, point]
            best_errors[point] += weights[point, k] * errors[k, point]
        for k in range(len(errors)):
            scatter += math.sqrt(square(shapes[k, point] - best[point]))
    return best, best_errors, scatter / errors.size


@kernel
def _landmark_weights(errors: Floats) -> Floats:
    """e^-‖ε‖ / q (Eq. 7), with the errors scaled to the frame's own: (n_points, n_shapes)."""
    totals, (n_shapes, n_points) = _totals(errors), errors.shape
    weights, temperature = (
        np.empty((n_points, n_shapes), np.float32),
        _TEMPERATURE * _least(totals) / n_points,
    )
    for point in range(n_points):
        for k in range(n_shapes):
            weights[point, k] = (errors[k, point] + _MEAN_WEIGHT * totals[k] / n_points) / (
                temperature + 1e-6
            )
        _normalise(weights[point])
    return weights


@kernel
def likelihoods(errors: Floats) -> Floats:
    """p(y | s) of each particle (Eq. 8): (n_shapes, n_points) -> (n_shapes,)."""
    weights = _totals(errors)
    _normalise(weights)
    return weights


@kernel
def _totals(errors: Floats) -> Floats:
    """r (Eq. 8)."""
    totals = np.zeros(len(errors), np.float32)
    for k in range(errors.shape[0]):
        for point in range(errors.shape[1]):
            totals[k] += errors[k, point]
    return totals


@kernel
def _normalise(costs: Floats) -> None:
    """r -> e^-r / Σ e^-r, in place, without underflow."""
    least, total = _least(costs), 0.0
    for k in range(len(costs)):
        costs[k] = math.exp(least - costs[k])
        total += costs[k]
    for k in range(len(costs)):
        costs[k] /= total


@kernel
def _least(values: Floats) -> float:
    least = math.inf
    for value in values:
        least = min(least, value)
    return least
