"""A Kalman filter over the modes of a face's shape. Its measurements are pixels, and fitted points."""

from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Points
from facefit.tracking.crop import Crop
from facefit.tracking.kernels import inverse
from facefit.tracking.looks import Looks, Match
from facefit.tracking.parts import Parts


class Estimate(NamedTuple):
    """shape: (n_points,), in a crop's face coordinates. covariance: (n_modes, n_modes)."""

    shape: Points
    covariance: Floats


def fit_pixels(
    prior: Estimate,
    crop: Crop,
    looks: Looks,
    seen: Floats,
    parts: Parts,
    start: Points | None = None,
    weight: float = 1.0,
) -> tuple[Estimate, Match]:
    """Project-out steps, from `start` if that is not the prior's shape. The match is from before the last."""
    settings = parts.settings
    precision, sites = inverse(prior.covariance), parts.sites(prior.shape)
    if start is None:
        parameters = np.zeros(len(precision), np.float32)
    else:
        parameters = parts.modes.dot((start - prior.shape).view(np.float32)) / len(start)
    weight *= crop.clarity(settings)
    for _ in range(settings.n_steps):
        match = looks.decompose(
            crop.patches(sites + parameters.dot(parts.site_moves).view(np.complex64)), seen
        )
        system = weight * looks.project_out(match, parts)
        covariance = inverse(precision + system[:, :-1])
        step = covariance.dot(system[:, -1] - precision.dot(parameters))
        parameters += step
        if step.dot(step) * crop.face**2 < settings.tol**2:
            break
    return Estimate(parts.moved(prior.shape, parameters), covariance), match


def fit_points(prior: Estimate, shape: Points, precisions: Floats, parts: Parts) -> Estimate:
    """precisions: (n_points,), the inverse variance of `shape`, were all its points like that one."""
    weighted = parts.modes * (
        precisions
        * (1 + (parts.settings.reg - 1) * parts.refined)
        / (len(shape) * parts.settings.fit_error**2)
    ).repeat(2)
    covariance = inverse(inverse(prior.covariance) + weighted.dot(parts.modes.T))
    parameters = covariance.dot(weighted.dot((shape - prior.shape).view(np.float32)))
    return Estimate(parts.moved(prior.shape, parameters), covariance)


def fit_details(shape: Points, fitted: Points, trusts: Floats, clarity: float, parts: Parts) -> Points:
    """Close the gaps that the modes leave: gently, but at once where an eye or the mouth has moved."""
    gaps, settings = fitted - shape, parts.settings
    moved = parts.around.dot(np.abs(gaps) ** 2) * parts.refined / settings.detail**2
    odds = (settings.d0 + moved) * trusts**settings.tp * clarity
    return shape + gaps * (odds / (1 + odds))
