"""Many similarities in one array, of shape (..., 2): each one's turn, and its shift.

`Similarity(*row)` takes one out, and `stack` puts some in.
"""

from collections.abc import Iterable

import numpy as np

from facefit.arrays import Floats, Points
from facefit.geometry.similarity import Similarity

Transforms = Points

IDENTITY = np.array([1, 0], np.complex64)
# How far a point on the edge of a face moves, for a unit change of the turn and of the shift.
_LEVERS = np.array([0.5, 1], np.float32)


def stack(similarities: Iterable[Similarity]) -> Transforms:
    """(n, 2)."""
    return np.array(list(similarities), np.complex64).reshape(-1, 2)


def of_boxes(boxes: Floats) -> Transforms:
    """(n, 4) as x0, y0, x1, y1 -> the upright transform of each."""
    return stack(map(Similarity.of_box, boxes.tolist()))


def apply(transforms: Transforms, points: Points) -> Points:
    """Move each set of `points`, (..., n_points), by its own transform."""
    return points * transforms[..., :1] + transforms[..., 1:]


def unapply(transforms: Transforms, points: Points) -> Points:
    """Undo `apply`."""
    return (points - transforms[..., 1:]) / transforms[..., :1]


def compose(outer: Transforms, inner: Transforms) -> Transforms:
    """The transforms that apply `inner`, and then `outer`."""
    composed = inner * outer[..., :1]
    composed[..., 1] += outer[..., 1]
    return composed


def invert(transforms: Transforms) -> Transforms:
    inverses = -transforms / transforms[..., :1]
    inverses[..., 0] = 1 / transforms[..., 0]
    return inverses


def sizes(transforms: Transforms) -> Floats:
    """The scale of each, which for a face's transform is the face's size in pixels."""
    return np.abs(transforms[..., 0])


def departures(transforms: Transforms) -> Floats:
    """How far each is from the identity: the most that it moves a point on the edge of a face."""
    return np.abs(transforms - IDENTITY).dot(_LEVERS)
