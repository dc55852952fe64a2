"""A Kalman filter for each landmark, whose motion model is the optical flow.

The flow carries the last points into the new frame, so nothing lags. The new fit then pulls on each point:
gently where the picture has only moved, fully where it has changed, and hardly at all where it is covered.
"""

import math

import numpy as np

from facefit.arrays import Floats, Points
from facefit.tracking.flow import Flow
from facefit.tracking.kernels import dot, kernel, square

# The unit of variance is that of a clear fit in a calm frame. A carried point's variance grows by these:
_DRIFT = 4.5  # For each second.
_FROM_UNREST, _FROM_STIR = 2.0, 130.0
_FROM_OWN_MOTION, _FROM_GAP = 2e5, 2e4  # For each squared face size. The gap is that to the new fit.
_NOISE_FROM_UNREST = 20.0  # And a fit's by this.
_FROM_COMMON_GAP = 2e4  # The variance of the face's place as a whole.

# A part stirs when its change stands out from the face's unrest, as in a blink or a word. That fades over
# this many seconds, which keeps the filter open while an eye is briefly shut.
_LEAST_STIR, _STANDING_OUT, _UNREST_DAMPING, _FADING = 0.005, 3.0, 45.0, 0.036


class Steadier:
    """One face's filter. Call `predict` for each frame, then `correct` if the face was fitted in it.

    averaging: (n_points, n_points), which takes a mean around each point.
    smooth: if False, a clear fit is taken as it is, and only doubted points are held.
    """

    def __init__(self, averaging: Floats, smooth: bool) -> None:
        self._averaging, self._smooth, self._noise = averaging, smooth, 0.0
        self._variance = np.ones(len(averaging), np.float32)
        self._stir = np.zeros(len(averaging), np.float32)

    def predict(
        self, points: Points, flow: Flow, size: float, visibility: Floats, elapsed: float
    ) -> tuple[Points, float]:
        """Carry `points` on by `elapsed` seconds. Also returns the most that any visible part stirs."""
        self._noise = 1 + _NOISE_FROM_UNREST * flow.unrest if self._smooth else 0.0
        most = _renew_stir(self._stir, flow.change, flow.unrest, self._averaging, visibility, elapsed)
        growth, carried = _DRIFT * elapsed + _FROM_UNREST * flow.unrest, flow.move(points)
        _carry(carried, self._variance, flow.own, self._stir, visibility, growth, size)
        return carried, most

    def correct(
        self, carried: Points, fitted: Points, size: float, visibility: Floats, doubt: Floats
    ) -> Points:
        """doubt: (n_points,), the fitted points' variance beyond a clear fit's."""
        points = carried + _common_shift(carried, fitted, doubt, size)
        _pull(points, self._variance, fitted, doubt, self._noise, visibility, self._averaging, size)
        return points


@kernel
def _seen(visibility: float) -> float:
    """How far what happens in the picture at a point is the face's own doing."""
    return visibility**4


@kernel
def _renew_stir(
    stir: Floats, change: Floats, unrest: float, averaging: Floats, visibility: Floats, elapsed: float
) -> float:
    kept, most = math.exp(-elapsed / _FADING), 0.0
    for n in range(len(stir)):
        excess = dot(averaging[n], change) - _STANDING_OUT * unrest - _LEAST_STIR
        stir[n] = max(kept * stir[n], excess / (1 + _UNREST_DAMPING * unrest))
        most = max(most, _seen(visibility[n]) * stir[n])
    return most


@kernel
def _carry(
    points: Points,
    variance: Floats,
    own: Points,
    stir: Floats,
    visibility: Floats,
    growth: float,
    size: float,
) -> None:
    """Add each visible point's own motion. A covered one only moves with the face."""
    for n in range(len(points)):
        seen = _seen(visibility[n])
        points[n] += seen * own[n]
        variance[n] += growth + seen * (_FROM_STIR * stir[n] + _FROM_OWN_MOTION * square(own[n]) / size**2)


@kernel
def _common_shift(carried: Points, fitted: Points, doubt: Floats, size: float) -> complex:
    """How far the trusted points say that the whole face has drifted. This keeps covered points with them."""
    shift, weight = 0j, 0.0
    for n in range(len(carried)):
        shift += (fitted[n] - carried[n]) * (1 / (1 + doubt[n]))
        weight += 1 / (1 + doubt[n])
    shift *= 1 / weight
    variance = _FROM_COMMON_GAP * square(shift) / size**2
    return shift * (variance / (variance + math.sqrt(len(carried) / weight)))


@kernel
def _pull(
    points: Points,
    variance: Floats,
    fitted: Points,
    doubt: Floats,
    noise: float,
    visibility: Floats,
    averaging: Floats,
    size: float,
) -> None:
    """The Kalman update, in place."""
    gaps = np.empty(len(points), np.float32)
    for n in range(len(points)):
        gaps[n] = square(fitted[n] - points[n]) / size**2
    for n in range(len(points)):
        variance[n] += _seen(visibility[n]) * _FROM_GAP * dot(averaging[n], gaps)
        kept = (doubt[n] + noise) / (variance[n] + doubt[n] + noise + 1e-9)
        points[n] = fitted[n] + kept * (points[n] - fitted[n])
        variance[n] *= kept
