"""Optical flow: the steps of the person's model, with the last frame's patches as the only look."""

from collections.abc import Callable
from typing import NamedTuple

from facefit.arrays import Floats
from facefit.tracking.crop import Crop
from facefit.tracking.kalman import Estimate, fit_pixels
from facefit.tracking.looks import Looks
from facefit.tracking.parts import Parts


class Flow(NamedTuple):
    """estimate: where the points have gone in `crop`, and how uncertain that move is.
    explained: the share of `crop`'s patches that the last frame's account for.
    """

    crop: Crop
    estimate: Estimate
    explained: float

    @property
    def unbroken(self) -> bool:
        """Whether more is explained than not."""
        return self.explained > 0.5


def measure_flow(
    last: Looks, prior: Estimate, crop: Crop, search: Callable[[], Crop], seen: Floats, parts: Parts
) -> Flow:
    """Find the `last` patches in `crop`, or failing that, in the one that `search` gives."""

    def into(crop: Crop) -> Flow:
        estimate, match = fit_pixels(prior, crop, last, seen, parts)
        return Flow(crop, estimate, match.explained)

    flow = into(crop)
    return flow if flow.unbroken else max(flow, into(search()), key=lambda flow: flow.explained)
