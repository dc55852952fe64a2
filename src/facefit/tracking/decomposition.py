"""The low-rank and group-sparse decomposition X = UC + E (PIEFA, sections 3.3 and 4).

The paper's matrices are held transposed, so that each particle is one row in memory.
"""

import math
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats
from facefit.tracking.kernels import add_scaled, dot, kernel

_MOST_SWEEPS = 12


class Decomposition(NamedTuple):
    """codes: (n_shapes, n_dimensions), Cᵀ.
    residuals: (n_shapes, n_points, part_size), X - UC, which is E once the solver has converged.
    errors: (n_shapes, n_points), the length ‖ε‖ of each landmark's residual.
    """

    codes: Floats
    residuals: Floats
    errors: Floats


class Schedule(NamedTuple):
    """How the solver runs: its iterations, the first μ, and the factor γ by which μ grows in each."""

    n_iterations: int
    penalty: float
    growth: float


def decompose(
    parts: Floats, subspace: Floats, past: Floats, rank_weight: float, schedule: Schedule
) -> Decomposition:
    """Minimise ‖[C | Co]‖* / λ + ‖E‖₂,₁ subject to X = UC + E (Eq. 13).

    parts: (n_shapes, n_points, part_size), X.
    subspace: (n_dimensions, n_points * part_size), Uᵀ.
    past: (n_past, n_dimensions), Coᵀ, the codes of well-aligned earlier frames.
    rank_weight: 1 / λ.
    """
    if subspace.shape[1] != parts.shape[1] * parts.shape[2] or past.shape[1] != len(subspace):
        raise ValueError("the parts, the subspace and the past codes do not match")
    return Decomposition(*_alternate(parts, subspace, past, rank_weight, *schedule))


def decompose_one(parts: Floats, subspace: Floats) -> Decomposition:
    """Minimise ‖E*‖₂,₁ subject to X* = UC* + E* (Eq. 9). parts: (n_points, part_size)."""
    return decompose(parts[None], subspace, subspace[:0, : len(subspace)].copy(), 0.0, Schedule(3, 2.0, 1.5))


@kernel
def _alternate(
    parts: Floats,
    subspace: Floats,
    past: Floats,
    rank_weight: float,
    n_iterations: int,
    mu: float,
    gamma: float,
) -> tuple[Floats, Floats, Floats]:
    """Algorithm 1, with each multiplier Y held as Y / μ. p is the identity here, so Ev is E itself."""
    n_shapes, n_dimensions = len(parts), len(subspace)
    codes = encode(subspace, parts)
    residuals = _residuals(parts, subspace, codes)
    joined = np.concatenate((codes, past))
    y1, y2 = np.zeros_like(parts), np.zeros_like(joined)
    for _ in range(n_iterations):
        low_rank = shrink_singular_values(joined + y2, rank_weight / mu)
        errors = shrink_groups(residuals + y1, 1 / mu)
        seen = encode(subspace, parts - errors + y1)
        for k in range(n_shapes):
            for m in range(n_dimensions):
                joined[k, m] = codes[k, m] = (seen[k, m] + low_rank[k, m] - y2[k, m]) / 2
        residuals = _residuals(parts, subspace, codes)
        _ascend(y1.ravel(), residuals.ravel(), errors.ravel(), gamma)
        _ascend(y2.ravel(), joined.ravel(), low_rank.ravel(), gamma)
        mu *= gamma
    return codes, residuals, group_lengths(residuals)


@kernel
def _ascend(multiplier: Floats, left: Floats, right: Floats, gamma: float) -> None:
    """Y <- Y + μ (left - right), on Y / μ, while μ grows by γ."""
    for i in range(len(multiplier)):
        multiplier[i] = (multiplier[i] + left[i] - right[i]) * np.float32(1 / gamma)


@kernel
def encode(subspace: Floats, parts: Floats) -> Floats:
    """UᵀX: (n_shapes, n_points, part_size) -> (n_shapes, n_dimensions)."""
    codes = np.empty((len(parts), len(subspace)), np.float32)
    rows = parts.reshape(len(parts), -1)
    for m in range(len(subspace)):
        for k in range(len(parts)):
            codes[k, m] = dot(subspace[m], rows[k])
    return codes


@kernel
def _residuals(parts: Floats, subspace: Floats, codes: Floats) -> Floats:
    """X - UC."""
    residuals = parts.copy()
    rows = residuals.reshape(len(parts), -1)
    for k in range(len(parts)):
        for m in range(len(subspace)):
            add_scaled(rows[k], -codes[k, m], subspace[m])
    return residuals


@kernel
def group_lengths(groups: Floats) -> Floats:
    """‖ε‖₂ of each landmark (Eq. 4): (n_shapes, n_points, part_size) -> (n_shapes, n_points)."""
    lengths = np.empty(groups.shape[:2], np.float32)
    for k in range(groups.shape[0]):
        for point in range(groups.shape[1]):
            total = np.float32(0)
            for i in range(groups.shape[2]):
                total += groups[k, point, i] ** 2
            lengths[k, point] = math.sqrt(total)
    return lengths


@kernel
def shrink_groups(errors: Floats, threshold: float) -> Floats:
    """Pull each landmark's error towards zero, as a whole (L_τ in Eq. 15).

    errors: (n_shapes, n_points, part_size).
    """
    lengths, shrunk = group_lengths(errors), np.empty_like(errors)
    for k in range(errors.shape[0]):
        for point in range(errors.shape[1]):
            kept = np.float32(1 - threshold / lengths[k, point] if lengths[k, point] > threshold else 0)
            for i in range(errors.shape[2]):
                shrunk[k, point, i] = kept * errors[k, point, i]
    return shrunk


@kernel
def shrink_singular_values(matrix: Floats, threshold: float) -> Floats:
    """Pull each singular value towards zero (J_τ in Eq. 15)."""
    tall = len(matrix) > matrix.shape[1]
    wide = matrix.T.copy() if tall else matrix
    shrunk = np.zeros_like(wide)
    for direction in _singular_rows(wide):
        square = dot(direction, direction)
        if square > threshold**2:
            kept = (1 - threshold / math.sqrt(square)) / square
            for k in range(len(wide)):
                add_scaled(shrunk[k], np.float32(kept * dot(wide[k], direction)), direction)
    return shrunk.T.copy() if tall else shrunk


@kernel
def _singular_rows(matrix: Floats) -> Floats:
    """ΣVᵀ, by turning pairs of rows until all are orthogonal (Jacobi). numba's own SVD would need SciPy."""
    rows = matrix.copy()
    for _ in range(_MOST_SWEEPS):
        turned = False
        for i in range(len(rows)):
            for j in range(i):
                turned |= _turn_apart(rows[i], rows[j])
        if not turned:
            break
    return rows


@kernel
def _turn_apart(one: Floats, other: Floats) -> bool:
    """Make two rows orthogonal by a rotation in their plane. Returns whether they needed it."""
    overlap, first, second = float(dot(one, other)), float(dot(one, one)), float(dot(other, other))
    if not overlap**2 > 1e-11 * first * second:
        return False
    ratio = (second - first) / (2 * overlap)
    tangent = math.copysign(1, ratio) / (abs(ratio) + math.sqrt(1 + ratio**2))
    cos = np.float32(1 / math.sqrt(1 + tangent**2))
    sin = np.float32(tangent * cos)
    for i in range(len(one)):
        one[i], other[i] = cos * one[i] - sin * other[i], sin * one[i] + cos * other[i]
    return True
