"""Ensemble initialisation: a particle filter over where the starts lie (PIEFA, section 3.1)."""

import numpy as np

from facefit.arrays import Floats, Integers, Points
from facefit.tracking.kernels import kernel

_PERSISTENCE = 0.8  # The share of its state that a particle hands on.
_DIFFUSION = (1 - _PERSISTENCE**2) ** 0.5


class Particles:
    """The state s of a particle is a turn and a shift, away from where the face is predicted to be.

    posterior: (n_particles,), p(s | y) (Eq. 2). Resampling leaves the particles equally likely, so it is
        the likelihood of Eq. 8 alone.
    """

    def __init__(self) -> None:
        self._states: Points = np.zeros((1, 2), np.complex128)
        self._rng = np.random.default_rng(0)
        self.posterior: Floats = np.ones(1, np.float32)

    def draw(self, shape: Points, n_particles: int, spread: float) -> Points:
        """Sample p(s | earlier y) (Eq. 1), and place `shape` by each state: (n_particles, n_points).

        shape: (n_points,), in face coordinates. The first particle leaves it where it is.
        """
        noise = self._rng.standard_normal((n_particles, 4)).view(np.complex128)
        self._states, starts = _draw(self._states, self.posterior, noise, shape, spread)
        return starts


@kernel
def resample(weights: Floats, n_particles: int) -> Integers:
    """Systematic resampling: each index appears in proportion to its weight, to within one."""
    chosen, index, below = np.zeros(n_particles, np.intp), 0, weights[0]
    for k in range(n_particles):
        while below < (k + 0.5) / n_particles and index < len(weights) - 1:
            index += 1
            below += weights[index]
        chosen[k] = index
    return chosen


@kernel
def _draw(
    states: Points, posterior: Floats, noise: Points, shape: Points, spread: float
) -> tuple[Points, Points]:
    """The transition q(s | s before) is a Gaussian step that keeps the states' variance at 1."""
    parents = resample(posterior[: len(states)], len(noise))
    drawn, starts = np.zeros_like(noise), np.empty((len(noise), len(shape)), np.complex64)
    for k in range(len(noise)):
        for part in range(2 if k else 0):
            drawn[k, part] = _PERSISTENCE * states[parents[k], part] + _DIFFUSION * noise[k, part]
        for point in range(len(shape)):
            starts[k, point] = shape[point] + spread * (drawn[k, 0] * shape[point] + drawn[k, 1])
    return drawn, starts
