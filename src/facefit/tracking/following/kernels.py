"""How the tracker's loops are compiled, and the linear solver that they share.

The loops fill arrays that they are given, because each kind of allocation lengthens the first compilation.
"""

import numpy as np
from numba.extending import register_jitable

from facefit.arrays import Floats
from facefit.compiling import compiled

# Sums may be reordered, but a test for NaN still works. Leaving out the C entry point shortens compiling.
kernel = compiled(
    nogil=True, fastmath={"reassoc", "contract", "arcp", "nsz"}, error_model="numpy", no_cfunc_wrapper=True
)


@register_jitable
def sweep(system: Floats, n_unknowns: int) -> None:
    """Eliminate the first unknowns of a positive definite system, in place.

    [[A, B], [C, D]] becomes [[A⁻¹, A⁻¹B], [-CA⁻¹, D - CA⁻¹B]]. LAPACK would take several times as long.
    """
    n_rows, n_columns = system.shape
    for pivot in range(n_unknowns):
        scale = np.float32(1) / system[pivot, pivot]
        system[pivot, pivot] = 1
        for column in range(n_columns):
            system[pivot, column] *= scale
        for row in range(n_rows):
            if row != pivot:
                factor = system[row, pivot]
                system[row, pivot] = 0
                for column in range(n_columns):
                    system[row, column] -= factor * system[pivot, column]
