"""Which landmarks belong together, for any scheme."""

from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Points

_REACH, _CROWD_REACH = 0.07, 0.1  # In face sizes.
_CROWD = 4.0  # A point with this many neighbours belongs to a detail.


class Neighbours(NamedTuple):
    """nearness: (n_points, n_points), 1 for a point itself, and falling with distance.
    averaging: the same with rows that sum to 1, which takes a mean around each point.
    shares: (n_points,), how much of the face each point stands for, so that a crowded mouth outvotes nothing.
    detail: (n_points,), 1 in the densest crowds, such as eyes and lips, and near 0 on a lone outline.
    """

    nearness: Floats
    averaging: Floats
    shares: Floats
    detail: Floats

    @classmethod
    def of(cls, mean: Points) -> "Neighbours":
        nearness, shares = _nearness(mean, _REACH), 3 / _nearness(mean, _CROWD_REACH).sum(axis=1)
        counts = nearness.sum(axis=1)
        detail = np.minimum(counts / min(_CROWD, counts.max()), 1) ** 2
        return cls(nearness, nearness / counts[:, None], shares, detail)


def _nearness(mean: Points, reach: float) -> Floats:
    distances = np.abs(mean - mean[:, None]) / reach
    # The tail is cut because numbers too small for float32 are slow.
    return np.where(distances < 5, np.exp(-(distances**2) / 2), 0).astype(np.float32)
