"""Which landmarks belong together, for any scheme."""

from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Points

_REACH, _DENSITY_REACH = 0.07, 0.1  # In face sizes.
_DENSE = 4.0  # A point with this many neighbours belongs to a detail, such as an eye.


class Neighbours(NamedTuple):
    """affinity: (n_points, n_points), 1 for a point itself, and falling with distance.
    averaging: the same with rows that sum to 1, which takes a mean around each point.
    shares: (n_points,), how much of the face each point stands for, so that dense parts weigh no more.
    detail: (n_points,), 1 where points are densest, as on eyes and lips, and near 0 on the outline.
    """

    affinity: Floats
    averaging: Floats
    shares: Floats
    detail: Floats

    @classmethod
    def of(cls, mean: Points) -> "Neighbours":
        affinity, shares = _affinity(mean, _REACH), 3 / _affinity(mean, _DENSITY_REACH).sum(axis=1)
        counts = affinity.sum(axis=1)
        detail = np.minimum(counts / min(_DENSE, counts.max()), 1) ** 2
        return cls(affinity, affinity / counts[:, None], shares, detail)


def _affinity(mean: Points, reach: float) -> Floats:
    distances = np.abs(mean - mean[:, None]) / reach
    # The tail is cut because numbers too small for float32 are slow.
    return np.where(distances < 5, np.exp(-(distances**2) / 2), 0).astype(np.float32)
