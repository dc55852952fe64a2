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

# The unit of variance is that of a clear fit in a steady frame. A predicted point's variance grows by these:
_DRIFT = 4.5  # For each second.
_FROM_RESIDUAL, _FROM_DEFORMATION = 2.0, 130.0
# For each squared face size of its own motion, and of its gap to the new fit. Fits are finer at a detail.
_FROM_OWN_MOTION, _FROM_GAP, _FROM_GAP_AT_DETAIL = 2e5, 2e4, 4e5
_FROM_COMMON_GAP = 2e4  # The same for the face's place as a whole.
_NOISE_FROM_RESIDUAL = 20.0  # A fit's variance grows by this.

# A part's deformation is its change beyond the flow's residual, as in a blink or a word. That decays over
# this many seconds, which keeps the gain high while an eye is briefly shut.
_LEAST_DEFORMATION, _RESIDUAL_FACTOR, _RESIDUAL_DAMPING, _DECAY_TIME = 0.005, 3.0, 45.0, 0.036
_DEFORMATION_FROM_GAP = 1.5e3  # A change too slow for the flow to see still leaves a gap.


class KalmanFilter:
    """One face's filter. Call `predict` for each frame, then `correct` if the face was fitted in it.

    smooth: if False, a clear fit is taken as it is, and only points with extra variance are held.
    """

    def __init__(self, neighbours: Neighbours, smooth: bool) -> None:
        self._averaging, self._detail, self._smooth = neighbours.averaging, neighbours.detail, smooth
        self._variance, self._deformation = np.ones_like(self._detail), np.zeros_like(self._detail)
        self._noise, self._widest_gap = 0.0, math.inf

    def predict(
        self, points: Points, flow: Flow, size: float, occlusion: Floats, elapsed: float
    ) -> tuple[Points, float]:
        """Move `points` on by `elapsed` seconds. Also returns the most that a visible detail deforms."""
        self._noise = 1 + _NOISE_FROM_RESIDUAL * flow.residual if self._smooth else 0.0
        _update_deformation(
            self._deformation, flow.change, flow.residual, self._averaging, occlusion, elapsed
        )
        growth, predicted = _DRIFT * elapsed + _FROM_RESIDUAL * flow.residual, flow.move(points)
        _propagate(predicted, self._variance, flow.own, self._deformation, occlusion, growth, size)
        return predicted, max(
            _greatest(self._deformation, self._detail), _DEFORMATION_FROM_GAP * self._widest_gap
        )

    def correct(
        self, predicted: Points, fitted: Points, size: float, occlusion: Floats, extra_variance: Floats
    ) -> Points:
        """extra_variance: (n_points,), the fitted points' variance beyond a clear fit's."""
        points = predicted + _common_shift(predicted, fitted, extra_variance, size)
        gaps = _gaps(points, fitted, occlusion, self._averaging, size)
        _update(points, self._variance, fitted, extra_variance, self._noise, gaps, self._detail)
        self._widest_gap = _greatest(gaps, self._detail)
        return points


@kernel
def _visible_share(occlusion: float) -> float:
    """The share of the picture's change at a point that is put down to the face."""
    return (1 - occlusion) ** 4


@kernel
def _greatest(values: Floats, weights: Floats) -> float:
    most = 0.0
    for n in range(len(values)):
        most = max(most, weights[n] * values[n])
    return most


@kernel
def _update_deformation(
    deformation: Floats, change: Floats, residual: float, averaging: Floats, occlusion: Floats, elapsed: float
) -> None:
    kept = math.exp(-elapsed / _DECAY_TIME)
    for n in range(len(deformation)):
        excess = dot(averaging[n], change) - _RESIDUAL_FACTOR * residual - _LEAST_DEFORMATION
        deformation[n] = max(
            kept * deformation[n], _visible_share(occlusion[n]) * excess / (1 + _RESIDUAL_DAMPING * residual)
        )


@kernel
def _propagate(
    points: Points,
    variance: Floats,
    own: Points,
    deformation: Floats,
    occlusion: Floats,
    growth: float,
    size: float,
) -> None:
    """Add each visible point's own motion. A covered one only moves with the face."""
    for n in range(len(points)):
        seen = _visible_share(occlusion[n])
        points[n] += seen * own[n]
        variance[n] += (
            growth + _FROM_DEFORMATION * deformation[n] + seen * _FROM_OWN_MOTION * square(own[n]) / size**2
        )


@kernel
def _common_shift(predicted: Points, fitted: Points, extra_variance: Floats, size: float) -> complex:
    """The drift of the whole face, by its reliable points. This keeps covered points with them."""
    shift, weight = 0j, 0.0
    for n in range(len(predicted)):
        shift += (fitted[n] - predicted[n]) * (1 / (1 + extra_variance[n]))
        weight += 1 / (1 + extra_variance[n])
    shift *= 1 / weight
    variance = _FROM_COMMON_GAP * square(shift) / size**2
    return shift * (variance / (variance + math.sqrt(len(predicted) / weight)))


@kernel
def _gaps(points: Points, fitted: Points, occlusion: Floats, averaging: Floats, size: float) -> Floats:
    """The mean squared distance to the fit around each visible point, in face sizes."""
    own, around = np.empty(len(points), np.float32), np.empty(len(points), np.float32)
    for n in range(len(points)):
        own[n] = square(fitted[n] - points[n]) / size**2
    for n in range(len(points)):
        around[n] = _visible_share(occlusion[n]) * dot(averaging[n], own)
    return around


@kernel
def _update(
    points: Points,
    variance: Floats,
    fitted: Points,
    extra_variance: Floats,
    noise: float,
    gaps: Floats,
    detail: Floats,
) -> None:
    """The Kalman update, in place."""
    for n in range(len(points)):
        variance[n] += (_FROM_GAP + _FROM_GAP_AT_DETAIL * detail[n] / (1 + extra_variance[n])) * gaps[n]
        kept = (extra_variance[n] + noise) / (variance[n] + extra_variance[n] + noise + 1e-9)
        points[n] = fitted[n] + kept * (points[n] - fitted[n])
        variance[n] *= kept
