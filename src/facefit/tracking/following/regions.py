"""The regions' loops, compiled. Two of their steps are library calls, so numba is given loops for those."""

from collections.abc import Callable

import numpy as np
from numba.extending import overload, register_jitable

from facefit.arrays import Floats, Points
from facefit.cascade.region_loops import (
    Loops,
    affine,
    fit_crops,
    fit_shape,
    middle_of,
    place_crops,
    probability,
    sample,
)
from facefit.tracking.following.kernels import kernel


def _affine(matrix: Floats, bias: Floats, vector: Floats) -> Floats:
    result = np.empty(len(bias), np.float32)
    for row in range(len(bias)):
        total = bias[row]
        for column in range(len(vector)):
            total += matrix[row, column] * vector[column]
        result[row] = total
    return result


def _sample(dense: Floats, shape: Floats, scale: float, grid: Points) -> Floats:
    """A place outside the map, or NaN, reads its edge."""
    n_channels = dense.shape[2]
    last = len(dense) - 1.001
    features = np.empty(len(shape) // 2 * len(grid) * n_channels, np.float32)
    for point in range(len(shape) // 2):
        for site in range(len(grid)):
            x = shape[2 * point] * scale + grid[site].real
            y = shape[2 * point + 1] * scale + grid[site].imag
            x = (x if x < last else last) if x > 0 else 0.0
            y = (y if y < last else last) if y > 0 else 0.0
            right, down = np.float32(x - int(x)), np.float32(y - int(y))
            left, beside = np.uintp(int(x)), np.uintp(int(x) + 1)
            top, bottom = np.uintp(int(y)), np.uintp(int(y) + 1)
            first = (point * len(grid) + site) * n_channels
            for c in range(n_channels):
                above = dense[top, left, c] + right * (dense[top, beside, c] - dense[top, left, c])
                below = dense[bottom, left, c] + right * (dense[bottom, beside, c] - dense[bottom, left, c])
                features[np.uintp(first + c)] = above + down * (below - above)
    return features


def _compile_as(function: Callable[..., Floats], loop: Callable[..., Floats]) -> None:
    overload(function, strict=False)(lambda *arguments: loop)


_compile_as(affine, _affine)
_compile_as(sample, _sample)
for _helper in (fit_shape, middle_of, probability):
    register_jitable(_helper)

COMPILED_LOOPS = Loops(kernel(place_crops), kernel(fit_crops))
