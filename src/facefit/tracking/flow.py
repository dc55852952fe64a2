"""Optical flow: the person's steps, with the last frame's patches as the only look."""

from typing import NamedTuple

from facefit.arrays import Floats, Points
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.crop import Crop
from facefit.tracking.kalman import Estimate, fit_pixels
from facefit.tracking.looks import Looks
from facefit.tracking.parts import Parts


class Flow(NamedTuple):
    """estimate: where the points have gone in `crop`, and how uncertain that step is.
    explained: the share of `crop`'s patches that `looks`, the last frame's, account for.
    """

    crop: Crop
    estimate: Estimate
    looks: Looks
    explained: float


def measure_flow(
    before: Crop, shape: Points, picture: Picture, crop: Crop, motion: Floats, seen: Floats, parts: Parts
) -> Flow:
    """Carry `shape`, in the face coordinates of the crop `before`, into `picture`.

    crop: of `picture`, where the face is expected. If it is not there, it is sought nearby.
    motion: (n_modes, n_modes), the covariance of its move.
    """
    settings, own = parts.settings, parts.frame(shape)
    looks = Looks(before.patches(parts.sites(shape))[:, None], settings)
    prior = Estimate(own.inverse()(shape), motion)

    def into(crop: Crop) -> Flow:
        estimate, match = fit_pixels(prior, crop, looks, seen, parts, None, settings.kf)
        return Flow(crop, estimate, looks, match.explained)

    flow = into(crop)
    if flow.explained < settings.reloc:
        found = Similarity(1, before.find_in(picture)).after(before.frame).after(own)
        flow = max(flow, into(Crop(picture, found, settings.face)), key=lambda flow: flow.explained)
    return flow
