"""PIEFA's decomposition of one shape's patches, X = UC + E, in which few parts have much error (Eq. 9).

X, `patches`: (n_parts, AREA). U, `vectors`: (n_parts, n_looks, AREA). C, `codes`: (n_looks,).
`grams`: (n_parts, n_looks, n_looks), the inner products of each part's vectors.
"""

import numpy as np
from numba.extending import register_jitable

from facefit.arrays import Floats
from facefit.tracking.following.kernels import sweep
from facefit.tracking.following.patches import AREA

RIDGE = 3.2  # The cost of a squared code.
ERROR_FLOOR = 0.012  # The least mean square error that is believed of a part, whose contrast is about 1.
OUTLIER = 3.4  # A part with this many times the others' error counts half.
_N_ROUNDS = 2


@register_jitable
def decompose(
    patches: Floats,
    vectors: Floats,
    grams: Floats,
    seen: Floats,
    codes: Floats,
    errors: Floats,
    weights: Floats,
    appearance: Floats,
) -> None:
    """Solve by reweighted least squares, and fill the last four arrays.

    seen: (n_parts,), the weight that each part has beforehand.
    errors: (n_parts,), the mean square of each part of E. weights: (n_parts,), how much each part counts.
    appearance: (n_parts, AREA), UC.
    """
    for part in range(len(seen)):
        weights[part] = seen[part]
    for _ in range(_N_ROUNDS):
        solve_codes(patches, vectors, grams, weights, codes)
        reconstruct(patches, vectors, codes, appearance, errors)
        reweigh(errors, seen, weights)


@register_jitable
def solve_codes(patches: Floats, vectors: Floats, grams: Floats, weights: Floats, codes: Floats) -> None:
    """C = (UᵀWU + ridge)⁻¹ UᵀWX."""
    n_looks = len(codes)
    system = np.zeros((n_looks, n_looks + 1), np.float32)
    for part in range(len(weights)):
        weight = weights[part] / np.float32(AREA)
        for look in range(n_looks):
            product = np.float32(0)
            for i in range(AREA):
                product += vectors[part, look, i] * patches[part, i]
            system[look, n_looks] += weight * product
            for other in range(n_looks):
                system[look, other] += weight * grams[part, look, other]
    for look in range(n_looks):
        system[look, look] += RIDGE
    sweep(system, n_looks)
    for look in range(n_looks):
        codes[look] = system[look, n_looks]


@register_jitable
def reconstruct(patches: Floats, vectors: Floats, codes: Floats, appearance: Floats, errors: Floats) -> None:
    """UC, and the mean square of each part of E = X - UC."""
    for part in range(len(errors)):
        for i in range(AREA):
            appearance[part, i] = 0
        for look in range(len(codes)):
            code = codes[look]
            for i in range(AREA):
                appearance[part, i] += code * vectors[part, look, i]
        total = np.float32(0)
        for i in range(AREA):
            error = patches[part, i] - appearance[part, i]
            total += error * error
        errors[part] = total / AREA + ERROR_FLOOR


@register_jitable
def reweigh(errors: Floats, seen: Floats, weights: Floats) -> None:
    """W: a part counts by the inverse of its error, and less still if that stands out from the others'."""
    precision = total = 0.0
    for part in range(len(errors)):
        precision += seen[part] / errors[part]
        total += seen[part]
    for part in range(len(errors)):
        excess = errors[part] * precision / (total * OUTLIER)
        weights[part] = seen[part] / (errors[part] * (1 + excess * excess))


@register_jitable
def explained_share(patches: Floats, errors: Floats) -> float:
    """The share of a part that UC accounts for, on average."""
    total = 0.0
    for part in range(len(errors)):
        energy = np.float32(0)
        for i in range(AREA):
            energy += patches[part, i] * patches[part, i]
        if energy > errors[part] * AREA:
            total += 1 - errors[part] * AREA / energy
    return total / len(errors)
