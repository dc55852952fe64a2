"""How the tracker's loops are compiled, and the vector arithmetic that they share."""

import numpy as np

from facefit.arrays import Floats
from facefit.compiling import compiled

# Sums may be reordered, but a test for NaN still works. Leaving out the C entry point shortens compiling.
kernel = compiled(
    nogil=True, fastmath={"reassoc", "contract", "arcp", "nsz"}, error_model="numpy", no_cfunc_wrapper=True
)


@kernel
def dot(one: Floats, other: Floats) -> float:
    total = np.float32(0)
    for i in range(min(len(one), len(other))):
        total += one[i] * other[i]
    return total  # type: ignore[return-value]  # Widening it would slow the loops that use it.


@kernel
def add_scaled(total: Floats, scale: float | np.float32, vector: Floats) -> None:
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
