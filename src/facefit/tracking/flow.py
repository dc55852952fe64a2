"""Optical flow of one face: its rigid motion, and each landmark's own."""

import math
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Points
from facefit.geometry.similarity import Similarity
from facefit.tracking.kernels import dot, kernel, quantile
from facefit.tracking.lucas_kanade import LEAST_CHANGE, match_windows, solve_2x2
from facefit.tracking.pyramid import FACE, Glance

_MOST_COARSE_WINDOWS = 12
_N_ROUNDS = 4  # Of weighing outliers down.
# The precision with which the face is expected at its guess, and a point to move with the face.
_INERTIA, _STIFFNESS = 0.02, 10.0
_CALM_SHARE = 0.3


class Flow(NamedTuple):
    """How a face has moved between two frames, in pixels.

    move: its rigid motion.
    own: (n_points,), each point's motion on top of that.
    change: (n_points,), how far the picture around each differs from what `move` makes of it, from 0 to 1.
    unrest: the change in the calmer part of the face, which is low if the face was followed at all.
    """

    move: Similarity
    own: Points
    change: Floats
    unrest: float


def measure_flow(
    before: Glance, after: Glance, points: Points, weights: Floats, nearness: Floats, n_levels: int
) -> Flow:
    """Carry `points`, (n_points,) in pixels, from one glance to the next.

    weights: (n_points,), how far each point's window may be trusted to show the face.
    nearness: (n_points, n_points), how much each point moves with each other one.
    n_levels: 1 reaches about 0.04 of the face's size beyond where `after` was cut, and 3 four times as far.
    """
    into = before.frame.inverse()
    turn, shift, own, change = _descend(
        before.levels, after.levels, into(points), weights, nearness, n_levels
    )
    move = after.frame.after(Similarity(turn, shift)).after(into)
    return Flow(move, own * (after.frame.turn / FACE), change, quantile(change, _CALM_SHARE))


@kernel
def _descend(
    before: tuple[Floats, ...],
    after: tuple[Floats, ...],
    shape: Points,
    weights: Floats,
    nearness: Floats,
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
        misses, precision, change = match_windows(before[level], after[level], pixels, guesses)
        for n in range(len(places)):
            for i in range(3):
                precision[n, i] *= weights[n * every] * (1 - change[n])
        more_turn, more_shift = _fit_move(places, misses, precision)
        turn, shift = turn + more_turn / scale, shift + more_shift / scale
    for n in range(len(shape)):
        misses[n] -= places[n] * more_turn + more_shift
        moved = _surprise(precision, n, misses[n]) / (weights[n] * (1 - change[n]) + 1e-9)
        change[n] = min(change[n] + moved * (change[n] + LEAST_CHANGE), 1)
    return turn, shift, _pool(misses, precision, nearness), change


@kernel
def _surprise(precision: Floats, n: int, miss: complex) -> float:
    """The squared length of window n's miss, in its own standard deviations."""
    x, y = miss.real, miss.imag
    return precision[n, 0] * x * x + 2 * precision[n, 1] * x * y + precision[n, 2] * y * y


@kernel
def _fit_move(places: Points, misses: Points, precision: Floats) -> tuple[complex, complex]:
    """The turn and shift that explain most of `misses`, by least squares with Cauchy's weights."""
    turn, shift, system = 0j, 0j, np.empty((4, 5))
    for attempt in range(_N_ROUNDS):
        for i in range(4):
            for j in range(5):
                system[i, j] = _INERTIA * (i == j)
        for n in range(len(places)):
            trust = 1 / (1 + _surprise(precision, n, misses[n] - places[n] * turn - shift)) if attempt else 1
            xx, xy, yy = trust * precision[n, 0], trust * precision[n, 1], trust * precision[n, 2]
            x, y = np.float64(places[n].real), np.float64(places[n].imag)
            across, down = (
                (x, -y, 1.0, 0.0, np.float64(misses[n].real)),
                (y, x, 0.0, 1.0, np.float64(misses[n].imag)),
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
def _pool(misses: Points, precision: Floats, nearness: Floats) -> Points:
    """Each point's own motion: its neighbours' misses, each counted in the directions that it is sure of."""
    terms, own = np.empty((5, len(misses)), np.float32), np.empty(len(misses), np.complex64)
    for n in range(len(misses)):
        xx, xy, yy = precision[n, 0], precision[n, 1], precision[n, 2]
        terms[0, n], terms[1, n], terms[2, n] = xx, xy, yy
        terms[3, n] = xx * misses[n].real + xy * misses[n].imag
        terms[4, n] = xy * misses[n].real + yy * misses[n].imag
    all_xx, all_xy, all_yy, all_x, all_y = terms[0], terms[1], terms[2], terms[3], terms[4]
    for n in range(len(misses)):
        near = nearness[n]
        xx, yy = dot(near, all_xx) + _STIFFNESS, dot(near, all_yy) + _STIFFNESS
        own[n] = solve_2x2(xx, dot(near, all_xy), yy, dot(near, all_x), dot(near, all_y))
    return own
