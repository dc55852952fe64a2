"""Fitting a person's model to a frame, by PO-CR's steps with the appearance projected out (Eqs. 7 and 8).

The arrays are named as in `decomposition`.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from facefit.arrays import Floats, Points
from facefit.tracking.following.decomposition import RIDGE, decompose, explained_share
from facefit.tracking.following.kalman import Estimates
from facefit.tracking.following.kernels import kernel, sweep
from facefit.tracking.following.parts import Parts
from facefit.tracking.following.patches import AREA, FACE, PATCH, Crops, sample_patches

MOST_STEPS = PATCH // 2  # A step gains about a pixel, and a patch sees no further than this.
_LAST_STEP = 0.5 / FACE  # A step that is shorter than this, in face sizes, ends the fit.
# Central differences along a patch's rows, which leave out its first and last column.
_ACROSS = np.tile(np.array([0, *[FACE / 2] * (PATCH - 2), 0], np.float32), PATCH)


class Subspaces(NamedTuple):
    """Each face's U. vectors: (n, n_parts, n_looks, AREA). grams: (n, n_parts, n_looks, n_looks)."""

    vectors: Floats
    grams: Floats

    @classmethod
    def of(cls, vectors: Floats) -> Subspaces:
        return cls(vectors, vectors @ vectors.mT)


class Matches(NamedTuple):
    """How n faces decompose. codes: (n, n_looks). errors: (n, n_parts). explained: (n,), from 0 to 1."""

    codes: Floats
    errors: Floats
    explained: Floats


def fit_pixels(
    priors: Estimates,
    crops: Crops,
    subspaces: Subspaces,
    seen: Floats,
    parts: Parts,
    starts: Points | None = None,
    most_steps: int = MOST_STEPS,
) -> tuple[Estimates, Matches]:
    """The Kalman filter's update from each face's pixels. The matches are from before the last step.

    seen: (n, n_parts), the weight that each part has beforehand.
    starts: (n, n_points), the shapes to begin at, if those are not the priors'.
    """
    n_faces, n_parts, n_looks, _ = subspaces.vectors.shape
    sites = parts.sites(priors.shapes)
    covariances = priors.covariances.copy()
    if starts is None:
        parameters = np.zeros(covariances.shape[:2], np.float32)
    else:
        parameters = parts.encode(starts - priors.shapes)
    codes = np.empty((n_faces, n_looks), np.float32)
    errors = np.empty((n_faces, n_parts), np.float32)
    explained = np.empty(n_faces, np.float32)
    for row in range(n_faces):
        explained[row] = _fit_face(
            crops.pixels[row],
            subspaces.vectors[row],
            subspaces.grams[row],
            seen[row],
            parts.site_modes,
            most_steps,
            sites[row],
            parameters[row],
            covariances[row],
            codes[row],
            errors[row],
        )
    return Estimates(parts.moved(priors.shapes, parameters), covariances), Matches(codes, errors, explained)


@kernel
def _fit_face(
    pixels: Floats,
    vectors: Floats,
    grams: Floats,
    seen: Floats,
    modes: Floats,
    most_steps: int,
    sites: Points,
    parameters: Floats,
    covariance: Floats,
    codes: Floats,
    errors: Floats,
) -> float:
    """Update the last five arrays, and return the share of the patches that is explained.

    modes: (n_parts, 2, n_modes). sites: (n_parts,), of the prior's shape, from which `parameters` count.
    """
    n_looks, n_modes = len(codes), len(parameters)
    n_unknowns = n_looks + n_modes
    patches = np.zeros((len(sites), AREA), np.float32)
    appearance = np.zeros((len(sites), AREA), np.float32)
    weights = np.zeros((1, len(sites)), np.float32)[0]
    sweep(covariance, n_modes)
    precision = covariance
    move_sites(modes, parameters, sites)
    for _ in range(most_steps):
        sample_patches(pixels, sites, patches)
        decompose(patches, vectors, grams, seen, codes, errors, weights, appearance)
        system = np.zeros((n_unknowns, n_unknowns + 1), np.float32)
        add_pixels(patches, vectors, grams, appearance, weights, modes, system)
        add_priors(codes, precision, parameters, system)
        sweep(system, n_unknowns)  # Eliminating the codes, which come first, is what projects them out.
        step = np.zeros((1, n_modes), np.float32)[0]
        squared_length = 0.0
        for mode in range(n_modes):
            step[mode] = system[n_looks + mode, n_unknowns]
            parameters[mode] += step[mode]
            squared_length += step[mode] * step[mode]
        if squared_length < _LAST_STEP * _LAST_STEP:
            break
        move_sites(modes, step, sites)
    for mode in range(n_modes):
        for other in range(n_modes):
            covariance[mode, other] = system[n_looks + mode, n_looks + other]
    return explained_share(patches, errors)


@register_jitable
def move_sites(modes: Floats, step: Floats, sites: Points) -> None:
    """s <- s + S Δp."""
    for part in range(len(sites)):
        x = y = np.float32(0)
        for mode in range(len(step)):
            x += modes[part, 0, mode] * step[mode]
            y += modes[part, 1, mode] * step[mode]
        sites[part] += complex(x, y)


@register_jitable
def add_pixels(
    patches: Floats,
    vectors: Floats,
    grams: Floats,
    appearance: Floats,
    weights: Floats,
    modes: Floats,
    system: Floats,
) -> None:
    """Gauss-Newton's equations [JᵀWJ | JᵀWE], for a change of the codes and then of the shape.

    The Jacobian J of the shape is made of the gradients of UC, so a cover has no part in it.
    """
    n_looks, n_modes, last = vectors.shape[1], modes.shape[2], len(system)
    work = np.zeros((3, AREA), np.float32)
    dx, dy, residual = work[0], work[1], work[2]
    for part in range(len(patches)):
        for i in range(AREA - 2):
            dx[i + 1] = (appearance[part, i + 2] - appearance[part, i]) * _ACROSS[i + 1]
        for i in range(AREA - 2 * PATCH):
            dy[i + PATCH] = (appearance[part, i + 2 * PATCH] - appearance[part, i]) * np.float32(FACE / 2)
        xx = xy = yy = xe = ye = np.float32(0)
        for i in range(AREA):
            residual[i] = patches[part, i] - appearance[part, i]
            xx += dx[i] * dx[i]
            xy += dx[i] * dy[i]
            yy += dy[i] * dy[i]
            xe += dx[i] * residual[i]
            ye += dy[i] * residual[i]

        weight = weights[part] / np.float32(AREA)
        for look in range(n_looks):
            x = y = e = np.float32(0)
            for i in range(AREA):
                x += vectors[part, look, i] * dx[i]
                y += vectors[part, look, i] * dy[i]
                e += vectors[part, look, i] * residual[i]
            for other in range(n_looks):
                system[look, other] += weight * grams[part, look, other]
            for mode in range(n_modes):
                slope = x * modes[part, 0, mode] + y * modes[part, 1, mode]
                system[look, np.uintp(n_looks + mode)] -= weight * slope
            system[look, last] += weight * e
        for mode in range(n_modes):
            row = np.uintp(n_looks + mode)
            x, y = weight * modes[part, 0, mode], weight * modes[part, 1, mode]
            system[row, last] -= xe * x + ye * y
            x, y = xx * x + xy * y, xy * x + yy * y
            for other in range(n_modes):
                system[row, np.uintp(n_looks + other)] += (
                    x * modes[part, 0, other] + y * modes[part, 1, other]
                )
    for look in range(n_looks):
        for other in range(n_looks, last):
            system[other, look] = system[look, other]


@register_jitable
def add_priors(codes: Floats, precision: Floats, parameters: Floats, system: Floats) -> None:
    """Add the ridge on the codes, and the Kalman filter's prior on the shape, to Gauss-Newton's equations."""
    n_looks, last = len(codes), len(system)
    for look in range(n_looks):
        system[look, look] += RIDGE
        system[look, last] -= RIDGE * codes[look]
    for mode in range(len(parameters)):
        for other in range(len(parameters)):
            system[n_looks + mode, n_looks + other] += precision[mode, other]
            system[n_looks + mode, last] -= precision[mode, other] * parameters[other]
