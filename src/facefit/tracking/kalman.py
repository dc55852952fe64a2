"""A Kalman filter for each landmark, whose motion model is the optical flow.

The flow carries the last points into the new frame, so nothing lags. The new fit then pulls on each point:
gently where the picture has only moved, fully where it has changed, and hardly at all where it is covered.
"""

import math

import numpy as np

from facefit.arrays import Floats, Points
from facefit.tracking.flow import Flow
from facefit.tracking.kernels import dot, kernel, square
from facefit.tracking.neighbours import Neighbours

# The unit of variance is that of a clear fit in a calm frame. A carried point's variance grows by these:
_DRIFT = 4.5  # For each second.
_FROM_UNREST, _FROM_STIR = 2.0, 130.0
# For each squared face size of its own motion, and of its gap to the new fit. Fits are finer at a detail.
_FROM_OWN_MOTION, _FROM_GAP, _FROM_GAP_AT_DETAIL = 2e5, 2e4, 4e5
_FROM_COMMON_GAP = 2e4  # The same for the face's place as a whole.
_NOISE_FROM_UNREST = 20.0  # A fit's variance grows by this.

# A part stirs when its change stands out from the face's unrest, as in a blink or a word. That fades over
# this many seconds, which keeps the filter open while an eye is briefly shut.
_LEAST_STIR, _STANDING_OUT, _UNREST_DAMPING, _FADING = 0.005, 3.0, 45.0, 0.036
_STIR_FROM_GAP = 1.5e3  # A change too slow for the flow to see still leaves a gap.


class Steadier:
    """One face's filter. Call `predict` for each frame, then `correct` if the face was fitted in it.

    smooth: if False, a clear fit is taken as it is, and only doubted points are held.
    """

    def __init__(self, neighbours: Neighbours, smooth: bool) -> None:
        self._averaging, self._detail, self._smooth = neighbours.averaging, neighbours.detail, smooth
        self._variance, self._stir = np.ones_like(self._detail), np.zeros_like(self._detail)
        self._noise, self._widest_gap = 0.0, math.inf

    def predict(
        self, points: Points, flow: Flow, size: float, cover: Floats, elapsed: float
    ) -> tuple[Points, float]:
        """Carry `points` on by `elapsed` seconds. Also returns the most that any visible detail stirs."""
        self._noise = 1 + _NOISE_FROM_UNREST * flow.unrest if self._smooth else 0.0
        _renew_stir(self._stir, flow.change, flow.unrest, self._averaging, cover, elapsed)
        growth, carried = _DRIFT * elapsed + _FROM_UNREST * flow.unrest, flow.move(points)
        _carry(carried, self._variance, flow.own, self._stir, cover, growth, size)
        return carried, max(_greatest(self._stir, self._detail), _STIR_FROM_GAP * self._widest_gap)

    def correct(self, carried: Points, fitted: Points, size: float, cover: Floats, doubt: Floats) -> Points:
        """doubt: (n_points,), the fitted points' variance beyond a clear fit's."""
        points = carried + _common_shift(carried, fitted, doubt, size)
        gaps = _gaps(points, fitted, cover, self._averaging, size)
        _pull(points, self._variance, fitted, doubt, self._noise, gaps, self._detail)
        self._widest_gap = _greatest(gaps, self._detail)
        return points


@kernel
def _seen(cover: float) -> float:
    """How far what happens in the picture at a point is the face's own doing."""
    return (1 - cover) ** 4


@kernel
def _greatest(values: Floats, weights: Floats) -> float:
    most = 0.0
    for n in range(len(values)):
        most = max(most, weights[n] * values[n])
    return most


@kernel
def _renew_stir(
    stir: Floats, change: Floats, unrest: float, averaging: Floats, cover: Floats, elapsed: float
) -> None:
    kept = math.exp(-elapsed / _FADING)
    for n in range(len(stir)):
        excess = dot(averaging[n], change) - _STANDING_OUT * unrest - _LEAST_STIR
        stir[n] = max(kept * stir[n], _seen(cover[n]) * excess / (1 + _UNREST_DAMPING * unrest))


@kernel
def _carry(
    points: Points, variance: Floats, own: Points, stir: Floats, cover: Floats, growth: float, size: float
) -> None:
    """Add each visible point's own motion. A covered one only moves with the face."""
    for n in range(len(points)):
        seen = _seen(cover[n])
        points[n] += seen * own[n]
        variance[n] += growth + _FROM_STIR * stir[n] + seen * _FROM_OWN_MOTION * square(own[n]) / size**2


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
def _gaps(points: Points, fitted: Points, cover: Floats, averaging: Floats, size: float) -> Floats:
    """The mean squared distance to the fit around each visible point, in face sizes."""
    own, around = np.empty(len(points), np.float32), np.empty(len(points), np.float32)
    for n in range(len(points)):
        own[n] = square(fitted[n] - points[n]) / size**2
    for n in range(len(points)):
        around[n] = _seen(cover[n]) * dot(averaging[n], own)
    return around


@kernel
def _pull(
    points: Points,
    variance: Floats,
    fitted: Points,
    doubt: Floats,
    noise: float,
    gaps: Floats,
    detail: Floats,
) -> None:
    """The Kalman update, in place."""
    for n in range(len(points)):
        variance[n] += (_FROM_GAP + _FROM_GAP_AT_DETAIL * detail[n] / (1 + doubt[n])) * gaps[n]
        kept = (doubt[n] + noise) / (variance[n] + doubt[n] + noise + 1e-9)
        points[n] = fitted[n] + kept * (points[n] - fitted[n])
        variance[n] *= kept
