"""Ensemble initialisation: a particle filter over where the starts lie (PIEFA, section 3.1)."""

import numpy as np

from facefit.arrays import Floats, Integers, Points

START_SPREAD = 1 / 30  # Of the starts around a face's last place, in face sizes.


class Particles:
    """The state s of a particle is a turn and a shift, away from where the face is predicted to be."""

    def __init__(self) -> None:
        self._states: Points = np.zeros((1, 2), np.complex128)
        self._rng = np.random.default_rng(0)
        self._posterior: Floats = np.ones(1, np.float32)

    def draw(self, shape: Points, n_particles: int, spread: float) -> Points:
        """Sample p(s | earlier y) (Eq. 1), and place `shape` by each state: (n_particles, n_points).

        shape: (n_points,), in face coordinates. The first particle leaves it where it is.
        """
        # The transition takes half its variance from the parent, and so keeps the states' variance at 1.
        noise = self._rng.standard_normal((n_particles, 4)).view(np.complex128)
        self._states = (self._states[resample(self._posterior, n_particles)] + noise) / np.sqrt(2)
        self._states[0] = 0
        turns, shifts = spread * self._states.T[..., None]
        return (shape + turns * shape + shifts).astype(np.complex64)

    def weigh(self, likelihoods: Floats) -> int:
        """Set p(s | y) (Eq. 2), and return the likeliest particle.

        Resampling has left the particles equally likely, so that is the likelihood of Eq. 8 alone.
        """
        self._posterior = likelihoods
        return int(likelihoods.argmax())


def resample(weights: Floats, n_particles: int) -> Integers:
    """Systematic resampling: each index appears in proportion to its weight, to within one."""
    return np.cumsum(weights[:-1]).searchsorted((np.arange(n_particles) + 0.5) / n_particles)
