"""Optical flow of one face, rigid and at each landmark, starting from a prediction by its velocity."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Points
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.kernels import dot, kernel, quantile
from facefit.tracking.lucas_kanade import LEAST_CHANGE, match_windows, solve_2x2
from facefit.tracking.pyramid import FACE, Pyramid

_MOST_COARSE_WINDOWS = 12
_N_ROUNDS = 4  # Of weighing outliers down.
# The precision with which the face is expected at its guess, and a point to move with the face.
_RIGID_PRIOR, _LOCAL_PRIOR = 0.02, 10.0
_RESIDUAL_QUANTILE = 0.3

# Levels of `Flow.residual`. Up to the first, the finest level is enough. Up to the second, the flow is valid.
# Up to the third it may be, in noise or blur, if the face as a whole still has this correlation.
_EASY, _VALID, _LOST, _LEAST_CORRELATION = 0.03, 0.2, 0.8, 0.75
_MISPLACED, _FARTHEST = 0.1, 0.5  # A crop this far off, in face sizes, is cut again; or is not believed.
# A velocity is trusted for this many seconds, and intervals.
_LONGEST_EXTRAPOLATION, _MOST_STRETCH = 0.1, 3.0
_IDENTITY = Similarity(1, 0)


class Flow(NamedTuple):
    """How a face has moved between two frames, in pixels.

    move: its rigid motion.
    own: (n_points,), each point's motion on top of that.
    change: (n_points,), how far the picture around each differs from what `move` makes of it, from 0 to 1.
    residual: a low quantile of `change`, which is low if the face was followed at all.
    """

    move: Similarity
    own: Points
    change: Floats
    residual: float


class Motion:
    """Follows one face's pixels. `pyramid` is its latest crop.

    affinity: (n_points, n_points), how much each point moves with each other one.
    """

    def __init__(self, picture: Picture, frame: Similarity, affinity: Floats) -> None:
        self.pyramid, self._affinity = Pyramid.at(picture, frame), affinity
        self._last_move, self._last_elapsed = _IDENTITY, 1.0

    def follow(
        self, picture: Picture, elapsed: float, frame: Similarity, points: Points, weights: Floats
    ) -> Flow | None:
        """The flow of the last `frame` and `points` into `picture`, `elapsed` seconds on. None if lost."""
        before = self.pyramid

        def measure(place: Similarity) -> tuple[Flow, float]:
            """The flow into a crop at `place`, and how far off that crop proves to be."""
            self.pyramid = Pyramid.at(picture, place)
            flow = measure_flow(before, self.pyramid, points, weights, self._affinity, 1)
            if flow.residual > _EASY:
                deep = measure_flow(before, self.pyramid, points, weights, self._affinity, 3)
                flow = deep if deep.residual < flow.residual else flow
            return flow, place.inverse().after(flow.move.after(frame)).departure()

        def is_valid(flow: Flow, off: float) -> bool:
            if not (off < _FARTHEST and flow.residual < _LOST):
                return False
            return (
                flow.residual < _VALID
                or before.correlation(Pyramid.at(picture, flow.move.after(frame))) > _LEAST_CORRELATION
            )

        flow, off = measure(frame.after(self._extrapolate(elapsed)))
        if not is_valid(flow, off):  # A jump, which says nothing of the velocity.
            flow, off = measure(before.relocate(picture))
            if not is_valid(flow, off):
                return None
        else:
            self._last_move, self._last_elapsed = frame.inverse().after(flow.move.after(frame)), elapsed
        if off > _MISPLACED:
            flow, off = measure(flow.move.after(frame))
        return flow if off < _FARTHEST else None

    def _extrapolate(self, elapsed: float) -> Similarity:
        """The last move, in face coordinates, stretched to `elapsed` seconds."""
        share = min(min(elapsed, _LONGEST_EXTRAPOLATION) / self._last_elapsed, _MOST_STRETCH)
        turn, shift = self._last_move
        return Similarity(cmath.exp(share * cmath.log(turn)), share * shift)


def measure_flow(
    before: Pyramid, after: Pyramid, points: Points, weights: Floats, affinity: Floats, n_levels: int
) -> Flow:
    """Carry `points`, (n_points,) in pixels, from one pyramid to the next.

    weights: (n_points,), how far each point's window may be trusted to show the face.
    affinity: (n_points, n_points), how much each point moves with each other one.
    n_levels: 1 reaches about 0.04 of the face's size beyond where `after` was cut, and 3 four times as far.
    """
    into = before.frame.inverse()
    turn, shift, own, change = _coarse_to_fine(
        before.levels, after.levels, into(points), weights, affinity, n_levels
    )
    move = after.frame.after(Similarity(turn, shift)).after(into)
    return Flow(move, own * (after.frame.turn / FACE), change, quantile(change, _RESIDUAL_QUANTILE))


@kernel
def _coarse_to_fine(
    before: tuple[Floats, ...],
    after: tuple[Floats, ...],
    shape: Points,
    weights: Floats,
    affinity: Floats,
    n_levels: int,
) -> tuple[complex, complex, Points, Floats]:
    """From the coarsest level to the finest. The coarse ones look at few windows."""
    turn, shift = 1 + 0j, 0j
    for level in range(n_levels - 1, -1, -1):
        every = math.ceil(len(shape) / _MOST_COARSE_WINDOWS) if level else 1
        scale, middle = FACE / (1 << level), (len(before[level]) - 1) / 2 * (1 + 1j)
        work = np.empty((3, math.ceil(len(shape) / every)), np.complex64)
        places, pixels, guesses = work[0], work[1], work[2]
        for n in range(len(places)):
            places[n] = shape[n * every] * (1 - 0.25 * level)  # Drawn in, to keep large windows on the face.
            pixels[n], guesses[n] = places[n] * scale + middle, (places[n] * turn + shift) * scale + middle
        offsets, precision, change = match_windows(before[level], after[level], pixels, guesses)
        for n in range(len(places)):
            for i in range(3):
                precision[n, i] *= weights[n * every] * (1 - change[n])
        more_turn, more_shift = _fit_move(places, offsets, precision)
        turn, shift = turn + more_turn / scale, shift + more_shift / scale
    for n in range(len(shape)):
        offsets[n] -= places[n] * more_turn + more_shift
        moved = _mahalanobis(precision, n, offsets[n]) / (weights[n] * (1 - change[n]) + 1e-9)
        change[n] = min(change[n] + moved * (change[n] + LEAST_CHANGE), 1)
    return turn, shift, _pool(offsets, precision, affinity), change


@kernel
def _mahalanobis(precision: Floats, n: int, offset: complex) -> float:
    """The squared Mahalanobis length of window n's offset."""
    x, y = offset.real, offset.imag
    return precision[n, 0] * x * x + 2 * precision[n, 1] * x * y + precision[n, 2] * y * y


@kernel
def _fit_move(places: Points, offsets: Points, precision: Floats) -> tuple[complex, complex]:
    """The turn and shift that explain most of `offsets`, by least squares with Cauchy's weights."""
    turn, shift, system = 0j, 0j, np.empty((4, 5))
    for attempt in range(_N_ROUNDS):
        for i in range(4):
            for j in range(5):
                system[i, j] = _RIGID_PRIOR * (i == j)
        for n in range(len(places)):
            weight = (
                1 / (1 + _mahalanobis(precision, n, offsets[n] - places[n] * turn - shift)) if attempt else 1
            )
            xx, xy, yy = weight * precision[n, 0], weight * precision[n, 1], weight * precision[n, 2]
            x, y = np.float64(places[n].real), np.float64(places[n].imag)
            across, down = (
                (x, -y, 1.0, 0.0, np.float64(offsets[n].real)),
                (y, x, 0.0, 1.0, np.float64(offsets[n].imag)),
            )
            for i in range(4):
                u, v = xx * across[i] + xy * down[i], xy * across[i] + yy * down[i]
                for j in range(5):
                    system[i, j] += u * across[j] + v * down[j]
        _eliminate(system)
        turn, shift = complex(system[0, 4], system[1, 4]), complex(system[2, 4], system[3, 4])
    return turn, shift


@kernel
def _eliminate(system: Floats) -> None:
    """Gauss-Jordan on a positive definite system with its right side as the last column, in place."""
    for i in range(len(system)):
        for j in range(system.shape[1] - 1, i - 1, -1):
            system[i, j] /= system[i, i]
        for other in range(len(system)):
            factor = system[other, i] if other != i else 0
            for j in range(system.shape[1]):
                system[other, j] -= factor * system[i, j]


@kernel
def _pool(offsets: Points, precision: Floats, affinity: Floats) -> Points:
    """Each point's own motion: its neighbours' offsets, each counted in the directions that it fixes."""
    terms, own = np.empty((5, len(offsets)), np.float32), np.empty(len(offsets), np.complex64)
    for n in range(len(offsets)):
        xx, xy, yy = precision[n, 0], precision[n, 1], precision[n, 2]
        terms[0, n], terms[1, n], terms[2, n] = xx, xy, yy
        terms[3, n] = xx * offsets[n].real + xy * offsets[n].imag
        terms[4, n] = xy * offsets[n].real + yy * offsets[n].imag
    all_xx, all_xy, all_yy, all_x, all_y = terms[0], terms[1], terms[2], terms[3], terms[4]
    for n in range(len(offsets)):
        near = affinity[n]
        xx, yy = dot(near, all_xx) + _LOCAL_PRIOR, dot(near, all_yy) + _LOCAL_PRIOR
        own[n] = solve_2x2(xx, dot(near, all_xy), yy, dot(near, all_x), dot(near, all_y))
    return own
