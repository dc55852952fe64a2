"""Normalised cross-correlation of two small pictures, of which one may be half covered."""

import math

import numpy as np

from facefit.arrays import Floats
from facefit.tracking.kernels import kernel

_HALF_DISCOUNT = 0.15  # Half of a face matches by chance more easily than the whole.
_HALVES = ((0, 1), (2, 3), (0, 2), (1, 3))  # As pairs of quarters: top, bottom, left and right.


@kernel
def correlation(face: Floats, around: Floats, halves: bool) -> float:
    """The best correlation of `face`, or of one of its `halves`, as it slides over the larger `around`."""
    best, sums = -1.0, np.empty((4, 6))
    for top in range(around.shape[0] - face.shape[0] + 1):
        for left in range(around.shape[1] - face.shape[1] + 1):
            for quarter in range(4):
                _sum_quarter(face, around, top, left, quarter, sums[quarter])
            best = max(best, _pearson(sums, (0, 1, 2, 3)))
            for pair in _HALVES:
                if halves:
                    best = max(best, _pearson(sums, pair) - _HALF_DISCOUNT)
    return best


@kernel
def _sum_quarter(face: Floats, around: Floats, top: int, left: int, quarter: int, sums: Floats) -> None:
    """The count, and the sums of a, b, a², ab and b²."""
    height, width = face.shape[0] // 2, face.shape[1] // 2
    a = b = aa = ab = bb = 0.0
    for y in range(quarter // 2 * height, (quarter // 2 + 1) * height):
        for x in range(quarter % 2 * width, (quarter % 2 + 1) * width):
            one, other = np.float64(face[y, x]), np.float64(around[top + y, left + x])
            a, b, aa, ab, bb = a + one, b + other, aa + one * one, ab + one * other, bb + other * other
    sums[0], sums[1], sums[2], sums[3], sums[4], sums[5] = height * width, a, b, aa, ab, bb


@kernel
def _pearson(sums: Floats, quarters: tuple[int, ...]) -> float:
    n = a = b = aa = ab = bb = 0.0
    for q in quarters:
        n, a, b = n + sums[q, 0], a + sums[q, 1], b + sums[q, 2]
        aa, ab, bb = aa + sums[q, 3], ab + sums[q, 4], bb + sums[q, 5]
    return (n * ab - a * b) / math.sqrt(max((n * aa - a * a) * (n * bb - b * b), 1.0))
