"""A Kalman filter over the modes of a face's shape. Its measurements are pixels, and fitted points."""

from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Points
from facefit.tracking.crop import PATCH, Crop
from facefit.tracking.kernels import inverse
from facefit.tracking.looks import Looks, Match
from facefit.tracking.parts import Parts


class Estimate(NamedTuple):
    """shape: (n_points,), in a crop's face coordinates. covariance: (n_modes, n_modes)."""

    shape: Points
    covariance: Floats


def fit_pixels(
    prior: Estimate, crop: Crop, looks: Looks, seen: Floats, parts: Parts, start: Points | None = None
) -> tuple[Estimate, Match]:
    """Take project-out steps until one is under half a pixel. The match is from before the last.

    start: the shape to begin at, if that is not the prior's.
    """
    precision, sites = inverse(prior.covariance), parts.sites(prior.shape)
    parameters = np.zeros(len(precision), np.float32) if start is None else parts.encode(start - prior.shape)
    for _ in range(PATCH // 2):  # A step gains about a pixel, and a patch sees no further than this.
        match = looks.decompose(
            crop.patches(sites + parameters.dot(parts.site_moves).view(np.complex64)), seen
        )
        step, covariance = looks.step(match, parts, precision, parameters)
        parameters += step
        if step.dot(step) < (0.5 / crop.face) ** 2:
            break
    return Estimate(parts.moved(prior.shape, parameters), covariance), match


def fit_points(prior: Estimate, fitted: Points, trust: Floats, parts: Parts) -> Estimate:
    """Take in a fit. trust: (n_points,), the share of a clear fit's precision that each point has."""
    weighted = parts.modes * (trust * (1 / len(trust) / parts.settings.fit_error**2)).repeat(2)
    covariance = inverse(inverse(prior.covariance) + weighted.dot(parts.modes.T))
    parameters = covariance.dot(weighted.dot((fitted - prior.shape).view(np.float32)))
    return Estimate(parts.moved(prior.shape, parameters), covariance)


def close_gaps(shape: Points, fitted: Points, trust: Floats, weight: float, parts: Parts) -> Points:
    """Take in what the modes cannot: by halves, but at once where an eye or the mouth has moved.

    No pixels undo such a move, so it needs far more trust than one along the modes.
    weight: the frames that the fit stands for.
    """
    gaps = fitted - shape
    odds = (parts.near_details.dot(np.square(np.abs(gaps))) + weight) * (trust * trust * trust)
    return fitted - gaps / (1 + odds)
