"""PIEFA for one face: each fit goes once through the paper's Figure 2."""

from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Points
from facefit.cascade.fitting import Cascade, Fit
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.piefa.particles import Particles
from facefit.tracking.piefa.person import Person
from facefit.tracking.piefa.prior import Prior
from facefit.tracking.piefa.recovery import likelihoods, recover
from facefit.tracking.piefa.representation import represent

_AFTER_JUMP = 8  # The fewest particles when the prediction has failed.
_STEADY = 0.003  # How closely the particles' mean should be known. Lengths are in face sizes.
_TIGHT, _WIDE = 0.04, 0.1  # The starts' spread.


class _Starts(NamedTuple):
    """The number of particles on an easy frame, and on others; and the share of the last shape they keep."""

    easy: int
    fewest: int
    most: int
    kept: float


# Steps that were trained from the mean shape cannot undo what they did in earlier frames, so starts that kept
# much of the last shape would pile up errors. A cascade with a guess of its own needs little help.
_FROM_MEAN, _WITH_GUESS = _Starts(4, 4, 12, 0.3), _Starts(1, 2, 4, 0.85)


class Ensemble:
    """n_particles: K, or None for as many as each frame needs."""

    def __init__(self, cascade: Cascade, prior: Prior, n_particles: int | None, adapt: bool) -> None:
        self._cascade, self._prior, self._n_particles = cascade, prior, n_particles
        self._particles, self._person = Particles(), Person(prior, adapt)
        self._starts = _WITH_GUESS if any(stage.guess for stage in cascade.stages) else _FROM_MEAN
        self._scatter = 0.0
        self._errors: Floats = np.zeros((0, len(cascade.mean)), np.float32)

    def align(
        self, picture: Picture, frame: Similarity, points: Points, sure: bool, easy: bool
    ) -> tuple[Fit, Floats]:
        """S*, and how unlike the person each of its points looks, (n_points,).

        frame, points: where the face is predicted to be, in pixels.
        sure: the picture has borne that out. If not, the starts are many and wide.
        easy: nothing covers or blurs the face either.
        """
        mean = self._cascade.mean
        shape = mean + self._starts.kept * (frame.inverse()(points) - mean)
        starts = frame(self._particles.draw(shape, self._count(sure, easy), _TIGHT if sure else _WIDE))
        fit = self._cascade.fit(picture, frame, starts, predicted=sure)
        self._errors = self._person.decompose(self._parts(fit)).errors
        self._particles.posterior = likelihoods(self._errors)
        best, errors, self._scatter = recover(fit.shapes, self._errors)
        likeliest = self._particles.posterior.argmax()
        before = best - (fit.shapes[likeliest] - fit.before[likeliest])
        return Fit(fit.stage, fit.view, best[None], before[None], fit.move), errors

    def learn(self, fit: Fit) -> None:
        """Offer the last S* to the person's model."""
        self._person.learn(self._parts(fit)[0], self._errors)

    def _count(self, sure: bool, easy: bool) -> int:
        """Enough particles that their mean would have been steady in the last frame."""
        if self._n_particles is not None:
            return self._n_particles
        starts, wanted = self._starts, (self._scatter / _STEADY) ** 2
        fewest = _AFTER_JUMP if not sure else starts.easy if easy else starts.fewest
        if fewest == 1:
            return 1
        return max(fewest, round(wanted) if wanted < starts.most else starts.most)

    def _parts(self, fit: Fit) -> Floats:
        return represent(self._prior, fit.move.inverse()(fit.shapes), fit.view.sample(fit.shapes))
