"""The part-based representation (PIEFA, section 3.2)."""

import numpy as np

from facefit.arrays import Floats, Points
from facefit.tracking.kernels import dot, kernel
from facefit.tracking.piefa.prior import Prior


def represent(prior: Prior, shapes: Points, features: Floats) -> Floats:
    """X, with one A for each shape: every landmark's coordinates, times ρ, beside its features.

    shapes: (n_shapes, n_points), in the face's own coordinates.
    features: (n_shapes, n_points, n_features).
    Returns (n_shapes, n_points, 2 + n_axes), centred as the training faces were.
    """
    if features.shape != (*shapes.shape, prior.axes.shape[2]) or shapes.shape[1] != len(prior.axes):
        raise ValueError("the shapes and features do not match the prior")
    return _parts(shapes, features, prior.axes, prior.balance, prior.centre)


@kernel
def _parts(shapes: Points, features: Floats, axes: Floats, balance: float, centre: Floats) -> Floats:
    parts = np.empty((len(shapes), *centre.shape), np.float32)
    for point in range(len(axes)):
        for k in range(len(shapes)):
            parts[k, point, 0] = balance * shapes[k, point].real - centre[point, 0]
            parts[k, point, 1] = balance * shapes[k, point].imag - centre[point, 1]
            for axis in range(axes.shape[1]):
                parts[k, point, 2 + axis] = (
                    dot(axes[point, axis], features[k, point]) - centre[point, 2 + axis]
                )
    return parts
