"""The field's measures of landmark error. Errors are in percent of a length taken from the true face.

Shapes are (..., n_points, 2) as x, y. NaN marks an unlabelled point, or in a fit a face that was missed.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facefit.arrays import Floats

# A miss, or an error over this, counts as this in a mean, so that one wild fit does not decide it.
WORST = 20.0

# The usual subsets of 300-W's 68 points: without the jaw line, and also without the inner mouth corners.
SUBSETS = {
    68: tuple(range(68)),
    51: tuple(range(17, 68)),
    49: tuple(i for i in range(17, 68) if i not in (60, 64)),
}


def outer_eye_distance(truth: Floats) -> Floats:
    """Between the outer eye corners of 300-W's 68 points: the "inter-ocular" distance."""
    return distance_between(truth, [36], [45])


def pupil_distance(truth: Floats) -> Floats:
    """Between the centres of the eyes of 300-W's 68 points."""
    return distance_between(truth, range(36, 42), range(42, 48))


def distance_between(truth: Floats, one: Sequence[int], other: Sequence[int]) -> Floats:
    """Between the centres of two groups of points."""
    gap = truth[..., list(one), :].mean(axis=-2) - truth[..., list(other), :].mean(axis=-2)
    return np.linalg.norm(gap, axis=-1)


def face_size(truth: Floats) -> Floats:
    """(width + height) / 2 of the box around the labelled points, as in the PO-CR paper. Any scheme."""
    return (np.fmax.reduce(truth, axis=-2) - np.fmin.reduce(truth, axis=-2)).mean(axis=-1)


def offsets(fitted: Floats, truth: Floats, unit: Floats) -> Floats:
    """Each point's error vector, (..., n_points, 2), in percent of `unit`, (...)."""
    return 100 * (fitted - truth) / np.asarray(unit)[..., None, None]


def errors(fitted: Floats, truth: Floats, unit: Floats) -> Floats:
    """Each face's mean distance over its labelled points, (...), in percent of `unit`. NaN for a miss."""
    return known_mean(np.linalg.norm(offsets(fitted, truth, unit), axis=-1), axis=-1)


def known_mean(values: Floats, axis: int | None = None) -> Floats:
    """The mean of the values that are not NaN; NaN if there are none."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=axis) / (~np.isnan(values)).sum(axis=axis)


def capped(face_errors: Floats) -> Floats:
    """Errors with misses, and anything over `WORST`, counted as `WORST`."""
    return np.fmin(face_errors, WORST)


def share_within(face_errors: Floats, bounds: ArrayLike) -> Floats:
    """The cumulative error curve: the share of all faces whose error is at most each of `bounds`."""
    return np.searchsorted(np.sort(face_errors), bounds, side="right") / len(face_errors)


def area_under_curve(face_errors: Floats, bound: float) -> float:
    """The exact area under `share_within` from 0 to `bound`, as a share of the whole: AUC."""
    return float(np.mean(1 - np.fmin(face_errors, bound) / bound))


def failed(face_errors: Floats, bound: float) -> NDArray[np.bool_]:
    """Whether each face was missed, or has an error over `bound`."""
    return ~(face_errors <= bound)


def failure_rate(face_errors: Floats, bound: float) -> float:
    """The share of faces that have `failed`."""
    return float(np.mean(failed(face_errors, bound)))


def jitter(before: Floats, after: Floats) -> float:
    """The mean change of each point's error vector between frames. It punishes lag as well as shake.

    before, after: (n_pairs, n_points, 2), the `offsets` of the same faces in one frame and the next.
    Pairs with a miss are left out.
    """
    return float(known_mean(np.linalg.norm(after - before, axis=-1)))
