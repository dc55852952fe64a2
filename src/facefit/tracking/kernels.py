"""How the tracker's loops are compiled, and the vector arithmetic that they share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from facefit.arrays import Floats

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function`. Sums may be reordered, but a test for NaN still works."""
    fast = {"reassoc", "contract", "arcp", "nsz"}
    return cast(Function, numba.njit(cache=True, nogil=True, fastmath=fast, error_model="numpy")(function))


@kernel
def dot(one: Floats, other: Floats) -> np.float32:
    total = np.float32(0)
    for i in range(min(len(one), len(other))):
        total += one[i] * other[i]
    return total


@kernel
def add_scaled(total: Floats, scale: np.float32, vector: Floats) -> None:
    for i in range(min(len(total), len(vector))):
        total[i] += scale * vector[i]
