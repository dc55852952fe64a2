"""Occlusion and darkness on a tracked face: visibility, and what they mean for variance and confidence."""

import math

import numpy as np

from facefit.arrays import Floats
from facefit.tracking.kernels import dot, kernel, quantile
from facefit.tracking.pyramid import Pyramid

# A logistic regression of visibility on the model's own log-odds, the errors around a point, and the face's
# median error, which takes out dim light and blur.
_BIAS, _ESTIMATED, _NEAR, _MEDIAN = 5.2, 0.7, -5.2, 2.5
_MOST_PROBABLE = 0.998

_TIME_CONSTANT, _LEAST_LOSS = 3.0, 0.15  # In seconds, for `usual` to follow. Smaller losses are ignored.
_OWN_VARIANCE, _SHARED_VARIANCE = 300.0, 2_500.0  # At a point that is wholly covered, and on a face that is.
_DIM, _DIM_VARIANCE = 10.0, 150.0  # Variance is added under this contrast, up to this at none.

# A face that looks this much as it did is as likely right as not. More is needed for each second since,
# and for its occlusion.
_EVEN_CORRELATION, _PER_SECOND, _PER_OCCLUSION, _MOST_CONFIDENCE = 0.6, 0.1, 0.3, 0.7
_DARK_ALLOWANCE = 0.1


@kernel
def revise_visibility(estimated: Floats, errors: Floats, averaging: Floats) -> Floats:
    """Lower the model's visibility where a point looks unlike the person. All are (n_points,)."""
    visibility, base = np.empty(len(errors), np.float32), _BIAS + _MEDIAN * quantile(errors, 0.5)
    for point in range(len(errors)):
        seen = min(max(estimated[point], 1 - _MOST_PROBABLE), _MOST_PROBABLE)
        odds = base + _ESTIMATED * math.log(seen / (1 - seen)) + _NEAR * dot(averaging[point], errors)
        visibility[point] = estimated[point] / (1 + math.exp(-odds))
    return visibility


@kernel
def new_occlusion(visibility: Floats, usual: Floats, elapsed: float) -> Floats:
    """How much of its `usual` visibility each point has lost, from 0 to 1. Also brings `usual` up to date.

    What stays, like a fringe or a beard, becomes usual: there is no better fit of it to remember.
    """
    occlusion, rate = np.empty(len(usual), np.float32), 1 - math.exp(-elapsed / _TIME_CONSTANT)
    for point in range(len(usual)):
        usual[point] = max(visibility[point], usual[point] + rate * (visibility[point] - usual[point]))
        occlusion[point] = max(usual[point] - visibility[point] - _LEAST_LOSS, 0) / (1 - _LEAST_LOSS)
    return occlusion


def extra_variance(occlusion: Floats, pyramid: Pyramid) -> Floats:
    """The variance that occlusion and darkness add to each fitted point, in `KalmanFilter`'s unit.

    An aligner moves all points together, so what covers some drags on the others too.
    """
    covered, dimness = float(occlusion.sum()) / len(occlusion), _dimness(pyramid)
    return _OWN_VARIANCE * occlusion * occlusion + (
        _SHARED_VARIANCE * covered**2 + _DIM_VARIANCE * dimness**2
    )


def appearance_confidence(now: Pyramid, reference: Pyramid, age: float, covered: float) -> float:
    """The confidence in a face, from its correlation with a confident fit's crop, `age` seconds old."""
    # A fit that has slipped onto an edge shrinks, and an edge looks the same at any size.
    shrinkage = abs(math.log(now.frame.size / reference.frame.size))
    # In the dark, points fade with nothing in front of them, and noise lowers any correlation.
    dimness = _dimness(now)
    needed = _EVEN_CORRELATION + _PER_SECOND * age + _PER_OCCLUSION * covered * (1 - dimness) + shrinkage / 2
    needed -= _DARK_ALLOWANCE * dimness**2
    return min(0.5 + 2 * (reference.correlation(now, halves=True) - needed), _MOST_CONFIDENCE)


def _dimness(pyramid: Pyramid) -> float:
    return max(1 - pyramid.contrast() / _DIM, 0)
