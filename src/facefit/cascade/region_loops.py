"""The loops that place, fit and blend the regions' crops.

They run as they are for a photo, which must not wait for numba to load. The tracker compiles the same
functions (`tracking.following.regions`), so they use only what numba knows, and `affine` and `sample`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from facefit.arrays import Bools, Floats, Integers, Points
from facefit.descriptors.base import sample_maps
from facefit.geometry.transforms import Transforms

_ROOM = 0.9  # A region may be 1 / this times its usual size before its crop widens.


class StageWeights(NamedTuple):
    """A region's stage, as matrices and biases for `affine`. Shapes are held as x0, y0, x1, ...

    scale, grid: a point times `scale`, plus each of `grid`, gives the cells that are sampled for it.
    carry, bias, descent, basis, mean: those of `LinearStep.folded`, with a first axis for the steps.
    """

    guess: Floats
    guess_bias: Floats
    scale: float
    grid: Points
    carry: Floats
    bias: Floats
    descent: Floats
    basis: Floats
    mean: Floats
    confidence: Floats
    confidence_bias: Floats


def affine(matrix: Floats, bias: Floats, vector: Floats) -> Floats:
    return matrix.dot(vector) + bias


def sample(dense: Floats, shape: Floats, scale: float, grid: Points) -> Floats:
    """I(s): one map's features around each point of one shape."""
    places = shape.view(np.complex64)[:, None] * scale + grid
    return sample_maps(dense, places).ravel()


def place_crops(
    points: Points, transforms: Transforms, indices: Integers, usual_radius: float, crops: Transforms
) -> None:
    """Fill `crops`, (n * k, 2), for k regions of n faces.

    A crop is turned as the face is, lies on the middle of its points, and widens if they spread far.
    indices: (k, m), each region's points. usual_radius: their distance from their middle, in face sizes.
    """
    n_regions, n_points = indices.shape
    for crop in range(len(crops)):
        face, region = crop // n_regions, crop % n_regions
        middle = middle_of(points[face], indices[region])
        squares = 0.0
        for index in indices[region]:
            offset = points[face, index] - middle
            squares += offset.real * offset.real + offset.imag * offset.imag
        turn = transforms[face, 0]
        widening = _ROOM * math.sqrt(squares / n_points) / (usual_radius * abs(turn))
        crops[crop, 0] = turn * widening if widening > 1 else turn
        crops[crop, 1] = middle


def fit_crops(
    weights: StageWeights,
    maps: Floats,
    summaries: Floats,
    crops: Transforms,
    indices: Integers,
    mirrored: Bools,
    gain: float,
    points: Points,
    extra: Points,
    visibility: Floats,
) -> None:
    """Fit each crop, and move the face's `points` towards that fit by its share. Fill the last two arrays.

    mirrored: (k,), for each region. gain: multiplies the shares.
    extra, visibility: (n, k, n_extra), as in `RegionFits`.
    """
    n_regions, n_shared = indices.shape
    for crop in range(len(crops)):
        face, region = crop // n_regions, crop % n_regions
        shape = fit_shape(weights, maps[crop], summaries[crop])
        odds = affine(weights.confidence, weights.confidence_bias, summaries[crop])
        share = min(gain * probability(odds[0]), 1.0)
        turn, shift = complex(crops[crop, 0]), complex(crops[crop, 1])
        sign = -1.0 if mirrored[region] else 1.0
        middle = 0j
        for point in range(len(shape) // 2):
            own = complex(sign * shape[2 * point], shape[2 * point + 1]) * turn + shift
            if point < n_shared:
                index = indices[region, point]
                rough = complex(points[face, index])
                blended = rough + share * (own - rough)
                points[face, index] = blended
                middle += blended * (1 / n_shared)
            else:
                extra[face, region, point - n_shared] = own - middle
                visibility[face, region, point - n_shared] = probability(odds[1 + point])


def fit_shape(weights: StageWeights, dense: Floats, summary: Floats) -> Floats:
    """The guess, and then PO-CR's steps, p <- pC + R I(s(p)) + b, as `LinearStep` takes them."""
    shape = affine(weights.guess, weights.guess_bias, summary)
    for step in range(len(weights.bias)):
        features = sample(dense, shape, weights.scale, weights.grid)
        carried = affine(weights.carry[step], weights.bias[step], shape)
        parameters = affine(weights.descent[step], carried, features)
        shape = affine(weights.basis[step], weights.mean[step], parameters)
    return shape


def middle_of(points: Points, indices: Integers) -> complex:
    total = 0j
    for index in indices:
        total += complex(points[index])
    return total * (1 / len(indices))


def probability(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(0.5 * log_odds)


class Loops(NamedTuple):
    """The two entry points, as they are or compiled."""

    place_crops: Callable[..., None]
    fit_crops: Callable[..., None]


PLAIN_LOOPS = Loops(place_crops, fit_crops)
