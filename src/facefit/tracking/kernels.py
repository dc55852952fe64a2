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
    compile_ = numba.njit(cache=True, nogil=True, fastmath=fast, error_model="numpy", no_cfunc_wrapper=True)
    return cast(Function, compile_(function))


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


@kernel
def square(z: complex) -> float:
    """|z|²."""
    return z.real * z.real + z.imag * z.imag


@kernel
def quantile(values: Floats, share: float) -> float:
    """The value that has `share` of the others below it. For so few, counting beats sorting."""
    rank, found = int(share * (len(values) - 1)), -np.inf
    for value in values:
        n_below = 0
        for i in range(len(values)):
            n_below += values[i] < value
        if n_below <= rank:
            found = max(found, value)
    return found
