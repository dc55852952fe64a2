"""How the tracker's loops are compiled, and the one linear solver that they share."""

import numpy as np

from facefit.arrays import Floats
from facefit.compiling import compiled

# Sums may be reordered, but a test for NaN still works. Leaving out the C entry point shortens compiling.
kernel = compiled(
    nogil=True, fastmath={"reassoc", "contract", "arcp", "nsz"}, error_model="numpy", no_cfunc_wrapper=True
)


@kernel
def sweep(system: Floats, n_unknowns: int) -> None:
    """Eliminate the first unknowns of a positive definite system, in place.

    [[A, B], [C, D]] becomes [[A⁻¹, A⁻¹B], [-CA⁻¹, D - CA⁻¹B]].
    """
    for i in range(n_unknowns):
        scale = np.float32(1) / system[i, i]
        system[i, i] = 1
        for j in range(system.shape[1]):
            system[i, j] *= scale
        for row in range(len(system)):
            if row != i:
                factor = system[row, i]
                system[row, i] = 0
                for j in range(system.shape[1]):
                    system[row, j] -= factor * system[i, j]


def inverse(matrix: Floats) -> Floats:
    """Of a small positive definite matrix. LAPACK would take several times as long."""
    swept = matrix.astype(np.float32)
    sweep(swept, len(swept))
    return swept


def mean_of(values: Floats) -> float:
    return sum(values.tolist()) / len(values)  # For so few, Python is quicker than NumPy.
