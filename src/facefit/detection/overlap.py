"""Whether two transforms lie on the same face."""

from bisect import bisect, insort

import numpy as np

from facefit.arrays import Bools, Floats, Integers
from facefit.geometry.transforms import Transforms, sizes

_NEAR = 0.42  # One face's transforms lie within this share of the larger one's size.
_UNLIKE = 3  # Their sizes differ by less than this factor.


def same_face(transforms: Transforms, others: Transforms) -> Bools:
    """(n, 2) and (m, 2) -> (n, m): whether each pair overlaps too much to be two faces."""
    distances = np.abs(transforms[:, 1:] - others[:, 1])
    return _overlap(distances, sizes(transforms)[:, None], sizes(others))


def distinct(transforms: Transforms, scores: Floats) -> Integers:
    """The indices of the best of each group that lies on one face, the best first."""
    centres, lengths = transforms[:, 1].tolist(), sizes(transforms).tolist()
    kept = []
    by_x: list[tuple[float, int]] = []  # In a crowd, only faces in nearby columns need comparing.
    for index in np.argsort(-scores, kind="stable").tolist():
        centre, size = centres[index], lengths[index]
        reach = _NEAR * _UNLIKE * size
        near = by_x[bisect(by_x, (centre.real - reach,)) : bisect(by_x, (centre.real + reach,))]
        if not any(_overlap(abs(centre - centres[other]), size, lengths[other]) for _, other in near):
            insort(by_x, (centre.real, index))
            kept.append(index)
    return np.array(kept, np.intp)


def _overlap(distance: Floats, size: Floats, other_size: Floats) -> Bools:
    """This takes plain numbers too."""
    near = (distance < _NEAR * size) | (distance < _NEAR * other_size)
    return near & (size < _UNLIKE * other_size) & (other_size < _UNLIKE * size)
