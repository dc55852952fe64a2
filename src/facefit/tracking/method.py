"""The choices by which faces are followed. Each can be changed alone."""

from typing import NamedTuple

from facefit.cascade.fitting import Cascade
from facefit.cascade.regions import Region
from facefit.tracking.parts import Parts
from facefit.tracking.piefa.prior import Prior
from facefit.tracking.settings import Settings


class Method(NamedTuple):
    """How every face of a video is followed.

    n_particles: the fitter's starts in each frame. None takes as many as the frame needs, or none.
    prior: the starts' fits are decomposed over its subspace, as in the paper, and not over pixels.
    adapt: that subspace turns towards the face.
    personal: a model of the person's pixels is learned, and fitted.
    predict: the fitter starts where the pixels have gone, and not where the face last was.
    smooth: earlier frames have a say in where the points lie.
    """

    cascade: Cascade
    regions: tuple[Region, ...]
    parts: Parts
    n_particles: int | None
    prior: Prior | None
    adapt: bool
    personal: bool
    predict: bool
    smooth: bool

    @classmethod
    def of(
        cls,
        cascade: Cascade,
        regions: tuple[Region, ...],
        prior: Prior | None,
        particles: int | None,
        adapt: bool,
        smooth: bool,
    ) -> "Method":
        """From a model's parts, and `Tracker`'s options."""
        parts, plain = Parts(cascade, regions, Settings()), particles == 1
        prior = None if plain or particles is None else prior
        return cls(cascade, regions, parts, particles, prior, adapt, adapt and not plain, not plain, smooth)

    @property
    def may_rest(self) -> bool:
        """Whether a frame can do without the cascade. Only regions can then follow eyes and lips."""
        return self.smooth and self.n_particles is None and bool(self.regions)

    def count_starts(self, in_doubt: bool) -> int:
        """A cascade with a guess of its own needs particles only where the prediction has failed."""
        guesses = any(stage.guess for stage in self.cascade.stages)
        return self.n_particles or (1 if guesses and not in_doubt else self.parts.settings.n_particles)
