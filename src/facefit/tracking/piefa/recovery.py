"""What the errors E say about an ensemble: the best shape, and the best particles (PIEFA, section 3.4)."""

import numpy as np

from facefit.arrays import Floats, Points


def recover(shapes: Points, errors: Floats) -> Points:
    """S* (Eq. 7): each landmark from the shapes that have it right. Both are (n_shapes, n_points)."""
    return (_shares(errors) * shapes).sum(axis=0)


def likelihoods(errors: Floats) -> Floats:
    """p(y | s) of each particle (Eq. 8): (n_shapes, n_points) -> (n_shapes,)."""
    return _shares(errors.sum(axis=1))


def _shares(costs: Floats) -> Floats:
    """e^-r / Σ e^-r down the first axis, without underflow."""
    weights = np.exp(costs.min(axis=0) - costs)
    return weights / weights.sum(axis=0)
