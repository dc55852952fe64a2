"""How far to trust a tracked face, given what the track has seen of it before."""

import math

import numpy as np

from facefit.arrays import Floats
from facefit.tracking.kernels import dot, kernel, quantile
from facefit.tracking.pyramid import Glance

# A logistic regression of visibility on the judge's log-odds, the errors around a point, and the face's
# median error, which takes out dim light and blur.
_BIAS, _JUDGED, _NEAR, _MEDIAN = 5.2, 0.7, -5.2, 2.5
_SUREST = 0.998

_HABIT, _LEAST_LOSS = 3.0, 0.15  # Cover becomes usual over this many seconds. A smaller loss is no cover.
_OWN_DOUBT, _SHARED_DOUBT = 300.0, 2_500.0  # At a point that is wholly covered, and on a face that is.
_DIM, _DIM_DOUBT = 10.0, 150.0  # Doubt begins under this contrast, and reaches this at none.

# A face that looks this much as it did is as likely right as not. More is asked for each second since, and
# for its cover.
_EVEN_LIKENESS, _AGEING, _COVERING, _MOST_VOUCHED = 0.6, 0.1, 0.3, 0.7
_DARK_ALLOWANCE = 0.1


@kernel
def revise_visibility(judged: Floats, errors: Floats, averaging: Floats) -> Floats:
    """Lower the judge's visibility where a point looks unlike the person. All are (n_points,)."""
    visibility, base = np.empty(len(errors), np.float32), _BIAS + _MEDIAN * quantile(errors, 0.5)
    for point in range(len(errors)):
        seen = min(max(judged[point], 1 - _SUREST), _SUREST)
        odds = base + _JUDGED * math.log(seen / (1 - seen)) + _NEAR * dot(averaging[point], errors)
        visibility[point] = judged[point] / (1 + math.exp(-odds))
    return visibility


@kernel
def fresh_cover(visibility: Floats, usual: Floats, elapsed: float) -> Floats:
    """How much of its `usual` visibility each point has lost, from 0 to 1. Also brings `usual` up to date.

    What stays, like a fringe or a beard, becomes usual: there is no better fit of it to remember.
    """
    cover, habit = np.empty(len(usual), np.float32), 1 - math.exp(-elapsed / _HABIT)
    for point in range(len(usual)):
        usual[point] = max(visibility[point], usual[point] + habit * (visibility[point] - usual[point]))
        cover[point] = max(usual[point] - visibility[point] - _LEAST_LOSS, 0) / (1 - _LEAST_LOSS)
    return cover


def doubt_of(cover: Floats, glance: Glance) -> Floats:
    """The variance that cover and darkness add to each fitted point, in `Steadier`'s unit: (n_points,).

    An aligner moves all points together, so what covers some drags on the others too.
    """
    covered, dimness = float(cover.sum()) / len(cover), _dimness(glance)
    return _OWN_DOUBT * cover * cover + (_SHARED_DOUBT * covered**2 + _DIM_DOUBT * dimness**2)


def vouch(now: Glance, sure: Glance, age: float, covered: float) -> float:
    """The confidence in a face, from its likeness to how it looked in a `sure` fit, `age` seconds ago."""
    # A fit that has slipped onto an edge shrinks, and an edge looks the same at any size.
    shrinkage = abs(math.log(now.frame.size / sure.frame.size))
    # In the dark, points fade with nothing in front of them, and noise lowers any likeness.
    dimness = _dimness(now)
    asked = _EVEN_LIKENESS + _AGEING * age + _COVERING * covered * (1 - dimness) + shrinkage / 2
    asked -= _DARK_ALLOWANCE * dimness**2
    return min(0.5 + 2 * (sure.likeness(now, halves=True) - asked), _MOST_VOUCHED)


def _dimness(glance: Glance) -> float:
    return max(1 - glance.contrast() / _DIM, 0)
