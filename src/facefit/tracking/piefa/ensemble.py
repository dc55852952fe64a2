"""Several starts through a cascade, and one shape from them: the paper's Figure 2."""

from collections.abc import Callable

from facefit.arrays import Floats, Points
from facefit.cascade.fitting import Cascade, Fit
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.piefa.particles import Particles
from facefit.tracking.piefa.prior import Prior
from facefit.tracking.piefa.recovery import likelihoods, recover
from facefit.tracking.piefa.representation import represent
from facefit.tracking.piefa.subspace import Subspace


class Ensemble:
    """One face's particles.

    prior: the shapes are decomposed over its subspace, as in the paper. Without it, the caller does that.
    adapt: that subspace turns towards the face.
    """

    def __init__(self, cascade: Cascade, prior: Prior | None, adapt: bool) -> None:
        self._cascade, self._particles = cascade, Particles()
        self._subspace = None if prior is None else Subspace(prior, adapt)

    def align(
        self,
        picture: Picture,
        frame: Similarity,
        n_particles: int,
        spread: float,
        predicted: bool,
        errors_of: Callable[[Points], Floats],
    ) -> Fit:
        """S*, from starts around `frame`.

        spread: of the starts, in face sizes.
        predicted: as for `Cascade.fit`.
        errors_of: ‖ε‖ of each landmark of some shapes, (n_shapes, n_points) in pixels.
        """
        # Steps that were trained from the mean shape cannot undo what they did in earlier frames.
        starts = self._particles.draw(self._cascade.mean, n_particles, spread)
        fit, subspace = self._cascade.fit(picture, frame, frame(starts), predicted=predicted), self._subspace
        errors = (
            errors_of(fit.points) if subspace is None else subspace.decompose(_parts(subspace, fit)).errors
        )
        self._particles.posterior = likelihoods(errors)
        best, likeliest = recover(fit.shapes, errors), self._particles.posterior.argmax()
        before = best - (fit.shapes[likeliest] - fit.before[likeliest])
        fit = Fit(fit.stage, fit.view, best[None], before[None], fit.move)
        if subspace is not None:
            subspace.learn(_parts(subspace, fit)[0], errors)
        return fit


def _parts(subspace: Subspace, fit: Fit) -> Floats:
    return represent(subspace.prior, fit.move.inverse()(fit.shapes), fit.view.sample(fit.shapes))
