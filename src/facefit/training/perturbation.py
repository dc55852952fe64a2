"""Where fits start from in training: the statistics of detection (PO-CR, section 3.3, step I)."""

import cmath

import numpy as np

from facefit.arrays import Points
from facefit.geometry.similarity import Similarity
from facefit.training.placement import Placement

# One standard deviation of a rough box's error: in log size, in roll, and in face sizes along each axis.
_SIZE, _ROLL, _SHIFT = 0.09, 0.16, 0.06
_MEASURED_SHARE = 0.6
# Many detectors draw their boxes around the forehead too.
_WITH_FOREHEAD, _FOREHEAD_SHARE = Similarity(1.16, -0.11j), 0.25


def jitter(scale: float, rng: np.random.Generator) -> Similarity:
    """A random similarity, `scale` times as far from the identity as a rough box is from its face."""
    size, roll, x, y = (scale * rng.standard_normal(4)).tolist()
    return Similarity(cmath.exp(complex(_SIZE * size, _ROLL * roll)), _SHIFT * complex(x, y))


def measured_box(placement: Placement, rng: np.random.Generator) -> Similarity:
    """The error of one of the boxes that `placement` was learned from."""
    return placement.errors[int(rng.integers(len(placement.errors)))]


def any_box(placement: Placement, rng: np.random.Generator) -> Similarity:
    """The error of a box from any source, from a tracker's exact one to another detector's rough one."""
    if placement.detector and rng.random() < _FOREHEAD_SHARE:
        return _WITH_FOREHEAD.after(jitter(0.8, rng))
    noise = jitter(rng.uniform(0.1, 1.3), rng)
    if rng.random() > _MEASURED_SHARE:
        return noise
    # A fit that fails is tried at the other quarter turns, so no roll beyond an eighth needs learning.
    turn, shift = measured_box(placement, rng)
    return Similarity(turn / 1j ** round(cmath.phase(turn) / (cmath.pi / 2)), shift).after(noise)


def start_shapes(mean: Points, own: Points, other: Points, n_starts: int, rng: np.random.Generator) -> Points:
    """(n_starts, n_points), in a box's face coordinates.

    The first is the mean, as in a fit from a box. The others are as a tracker's: somewhat like the face's
    `own` shape and somewhat like an `other` face's, and slightly moved.
    """
    starts = [mean]
    for likeness, stray in rng.uniform(0, [1, 0.6], (n_starts - 1, 2)).tolist():
        starts.append(jitter(0.3, rng)(mean + likeness * (own - mean) + stray * (other - mean)))
    return np.array(starts)
