"""Principal component analysis."""

from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats

# Beyond this many rows and columns, a few axes are found in a random sketch of the rows (Halko et al., 2011).
_MOST_EXACT, _SPARE = 1200, 16


class Components(NamedTuple):
    """axes: (n_axes, n_features), orthonormal rows, the largest first. variances: (n_axes,)."""

    axes: Floats
    variances: Floats


def principal_components(centred: Floats, n_axes: int) -> Components:
    """Of (n, n_features) rows, about 0. Fewer axes come back if the rows span fewer."""
    rows, width = centred, n_axes + _SPARE
    if min(rows.shape) > max(_MOST_EXACT, width):
        mixes = np.random.default_rng(0).standard_normal((len(rows), width), np.float32)
        rows = principal_components((rows @ (rows.T @ mixes)).T, width).axes @ rows
    rows, wide = rows.astype(np.float64), len(rows) < rows.shape[1]
    energy, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = np.flatnonzero(energy > 1e-11 * energy.max(initial=0))[::-1][:n_axes]
    axes = (vectors[:, kept] / np.sqrt(energy[kept])).T @ rows if wide else vectors[:, kept].T
    return Components(np.ascontiguousarray(axes, np.float32), energy[kept] / len(centred))
