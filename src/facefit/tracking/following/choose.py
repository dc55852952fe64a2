"""From a tracker's options to a way of following faces."""

from collections.abc import Callable, Sequence
from functools import partial

from facefit.cascade.fitting import Cascade
from facefit.cascade.regions import Refiner, Region
from facefit.tracking.following.base import Follower
from facefit.tracking.following.ensemble import EnsembleFollower
from facefit.tracking.following.parts import Parts
from facefit.tracking.following.personal import PersonalFollower
from facefit.tracking.following.regions import COMPILED_LOOPS
from facefit.tracking.piefa.prior import Prior


def follower_factory(
    cascade: Cascade,
    regions: Sequence[Region],
    prior: Prior | None,
    particles: int | None,
    adapt: bool,
    smooth: bool,
) -> Callable[[], Follower]:
    """What makes a follower with no faces. A number of `particles` chooses the paper's method."""
    refiner = Refiner(regions, len(cascade.mean), COMPILED_LOOPS)
    parts = Parts(cascade, regions)
    if particles is None:
        return partial(PersonalFollower, cascade, refiner, parts, adapt=adapt, smooth=smooth)
    return partial(EnsembleFollower, cascade, refiner, parts, prior, particles, adapt=adapt, smooth=smooth)
