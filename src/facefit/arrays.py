"""Array types, and the two ways to hold points.

Inside facefit a point is one complex number, x + iy, so that a similarity is one multiplication and one
addition. Users and files see pairs of floats.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facefit.errors import FacefitError

Floats = NDArray[np.floating[Any]]
Points = NDArray[np.complexfloating[Any, Any]]
Integers = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Pixels = NDArray[np.uint8]

_HALF = np.array(0.5, np.float32)  # NumPy takes an array in half the time that it takes a Python number.


def to_points(pairs: ArrayLike) -> Points:
    """(..., 2) as x, y -> (...) complex."""
    return np.ascontiguousarray(pairs, np.float32).view(np.complex64)[..., 0]


def to_pairs(points: Points) -> Floats:
    """(...) complex -> (..., 2) as x, y."""
    return np.ascontiguousarray(points, np.complex64)[..., None].view(np.float32)


def float32s(values: ArrayLike) -> Floats:
    """A copy of the one type of array that compiled loops take: float32, in C order, and writable."""
    return np.array(values, np.float32, order="C")


def expect_shape(name: str, array: NDArray[Any], *shape: int | None) -> None:
    """Raise unless `array` has `shape`, in which None stands for any length."""
    if array.shape == shape:
        return
    if array.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, array.shape, strict=True)):
        expected = ", ".join("n" if n is None else str(n) for n in shape)
        raise FacefitError(f"{name} must have shape ({expected}), not {array.shape}")


def sigmoid(log_odds: Floats) -> Floats:
    """The probability that has these log odds."""
    return _HALF + _HALF * np.tanh(_HALF * log_odds)
