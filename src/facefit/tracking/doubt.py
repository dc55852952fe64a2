"""How far to trust a tracked face, given what the track has seen of it before."""

import math

import numpy as np

from facefit.arrays import Floats
from facefit.tracking.kernels import dot, kernel, quantile

# A logistic regression of visibility on the judge's log-odds, the errors around a point, and the face's
# median error, which takes out dim light and blur.
_BIAS, _JUDGED, _NEAR, _MEDIAN = 5.2, 0.7, -5.2, 2.5
_SUREST = 0.998

_SEEN = 0.95  # A point this visible, on a face with none covered, is taken as it was fitted.
_OWN_DOUBT, _SHARED_DOUBT = 3_000.0, 30_000.0  # At a point that is wholly hidden, and on a face that is.
_DIM, _DIM_DOUBT = 10.0, 200.0  # Doubt begins under this contrast, and reaches this at none.

# A face that looks this much as it did is as likely right as not. Each second since asks this much more.
_EVEN_LIKENESS, _AGEING, _MOST_VOUCHED = 0.65, 0.05, 0.85


@kernel
def revise_visibility(judged: Floats, errors: Floats, averaging: Floats) -> Floats:
    """Add to the judge's visibility how unlike the person each point looks. Both are (n_points,)."""
    visibility, base = np.empty(len(errors), np.float32), _BIAS + _MEDIAN * quantile(errors, 0.5)
    for point in range(len(errors)):
        seen = min(max(judged[point], 1 - _SUREST), _SUREST)
        odds = base + _JUDGED * math.log(seen / (1 - seen)) + _NEAR * dot(averaging[point], errors)
        visibility[point] = 1 / (1 + math.exp(-odds))
    return visibility


@kernel
def doubt_of(visibility: Floats, contrast: float) -> Floats:
    """The variance that cover and darkness add to each fitted point, in `Steadier`'s unit: (n_points,).

    An aligner moves all points together, so what covers some drags on the others too.
    """
    doubt, covered = np.empty(len(visibility), np.float32), 0.0
    for point in range(len(visibility)):
        hidden = max(_SEEN - visibility[point], 0)
        doubt[point] = _OWN_DOUBT * hidden**2
        covered += hidden / len(visibility)
    for point in range(len(visibility)):
        doubt[point] += _SHARED_DOUBT * covered**2 + _DIM_DOUBT * max(1 - contrast / _DIM, 0) ** 2
    return doubt


def vouch(likeness: float, age: float) -> float:
    """The confidence in a face that has this likeness to one that was fitted surely, `age` seconds ago."""
    return min(0.5 + 2 * (likeness - _EVEN_LIKENESS - _AGEING * age), _MOST_VOUCHED)
