"""The regions' loops, compiled. Two of their steps are library calls, so numba is given loops for those."""

from collections.abc import Callable

import numpy as np
from numba.extending import overload, register_jitable

from facefit.arrays import Bools, Floats, Integers, Points
from facefit.cascade.region_loops import (
    Loops,
    StageWeights,
    affine,
    fit_crops,
    fit_shape,
    middle_of,
    place_crops,
    probability,
    sample,
)
from facefit.descriptors.bilinear import sample_shape
from facefit.geometry.transforms import Transforms
from facefit.tracking.following.kernels import kernel


def _affine(matrix: Floats, bias: Floats, vector: Floats) -> Floats:
    result = np.empty(len(bias), np.float32)
    for row in range(len(bias)):
        total = bias[row]
        for column in range(len(vector)):
            total += matrix[row, column] * vector[column]
        result[row] = total
    return result


def _compile_as(function: Callable[..., Floats], loop: Callable[..., Floats]) -> None:
    overload(function, strict=False)(lambda *arguments: loop)


_compile_as(affine, _affine)
_compile_as(sample, sample_shape)
for _helper in (fit_shape, middle_of, probability):
    register_jitable(_helper)
for _loop in (place_crops, fit_crops):
    register_jitable(inline="always")(_loop)  # Inlined, a loop goes through LLVM once, and not twice.


@kernel
def _place_crops(
    points: Points, transforms: Transforms, indices: Integers, radius: float, crops: Transforms
) -> None:
    place_crops(points, transforms, indices, radius, crops)


@kernel
def _fit_crops(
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
    fit_crops(weights, maps, summaries, crops, indices, mirrored, gain, points, extra, visibility)


COMPILED_LOOPS = Loops(_place_crops, _fit_crops)
