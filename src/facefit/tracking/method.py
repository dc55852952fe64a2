"""The choices by which faces are followed. Each can be changed alone."""

from typing import NamedTuple

from facefit.cascade.fitting import Cascade
from facefit.cascade.regions import Region
from facefit.tracking.parts import Parts
from facefit.tracking.piefa.prior import Prior
from facefit.tracking.settings import Settings


class Method(NamedTuple):
    """How every face of a video is followed.

    n_starts: the cascade's, each time that it runs.
    prior: the starts' fits are decomposed over its subspace, as in the paper, and not over pixels.
    adapt: that subspace turns towards the face.
    personal: a model of the person's pixels is learned, and fitted.
    predict: the fitter starts where the pixels have gone, and not where the face last was.
    smooth: earlier frames have a say in where the points lie.
    may_rest: with `personal` and `smooth`, the cascade skips the frames that the person's model explains.
    """

    cascade: Cascade
    regions: tuple[Region, ...]
    parts: Parts
    n_starts: int
    prior: Prior | None
    adapt: bool
    personal: bool
    predict: bool
    smooth: bool
    may_rest: bool

    @classmethod
    def of(
        cls,
        cascade: Cascade,
        regions: tuple[Region, ...],
        prior: Prior | None,
        particles: int | None,
        adapt: bool,
        smooth: bool,
    ) -> Method:
        """From a model's parts, and `Tracker`'s options."""
        parts, plain = Parts(cascade, regions, Settings()), particles == 1
        # A cascade with a guess of its own ends in one place from any start.
        needed = 1 if any(stage.guess for stage in cascade.stages) else parts.settings.n_particles
        return cls(
            cascade,
            regions,
            parts,
            n_starts=particles or needed,
            prior=prior if particles else None,
            adapt=adapt,
            personal=adapt and not plain,
            predict=not plain,
            smooth=smooth,
            may_rest=particles is None and bool(regions),  # Only regions can follow eyes and lips meanwhile.
        )
