"""Which landmarks belong together, for any scheme."""

from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Points

_REACH, _CROWD_REACH = 0.07, 0.1  # In face sizes.


class Neighbours(NamedTuple):
    """nearness: (n_points, n_points), 1 for a point itself, and falling with distance.
    averaging: the same with rows that sum to 1, which takes a mean around each point.
    shares: (n_points,), how much of the face each point stands for, so that a crowded mouth outvotes nothing.
    """

    nearness: Floats
    averaging: Floats
    shares: Floats

    @classmethod
    def of(cls, mean: Points) -> "Neighbours":
        nearness = _nearness(mean, _REACH)
        return cls(
            nearness,
            nearness / nearness.sum(axis=1, keepdims=True),
            3 / _nearness(mean, _CROWD_REACH).sum(axis=1),
        )


def _nearness(mean: Points, reach: float) -> Floats:
    distances = np.abs(mean - mean[:, None]) / reach
    # The tail is cut because numbers too small for float32 are slow.
    return np.where(distances < 5, np.exp(-(distances**2) / 2), 0).astype(np.float32)
