"""The low-rank and group-sparse decomposition X = UC + E (PIEFA, sections 3.3 and 4).

The paper's matrices are held transposed, so that each particle is one row.
"""

import math
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats
from facefit.tracking.kernels import add_scaled, dot, kernel


class Decomposition(NamedTuple):
    """codes: (n_shapes, n_dimensions), Cᵀ.
    residuals: (n_shapes, n_points * part_size), X - UC, which is E once the solver has converged.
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
    rows, part_size = parts.reshape(len(parts), -1), parts.shape[2]
    if subspace.shape[1] != rows.shape[1] or past.shape[1] != len(subspace):
        raise ValueError("the parts, the subspace and the past codes do not match")
    codes = np.concatenate([encode(subspace, rows), past])
    residuals = _alternate(rows, part_size, subspace, codes, rank_weight, *schedule)
    return Decomposition(codes[: len(rows)], residuals, group_lengths(residuals, part_size))


def decompose_one(parts: Floats, subspace: Floats) -> Decomposition:
    """Minimise ‖E*‖₂,₁ subject to X* = UC* + E* (Eq. 9). parts: (n_points, part_size)."""
    return decompose(
        parts[None], subspace, np.zeros((0, len(subspace)), np.float32), 0.0, Schedule(3, 2.0, 1.5)
    )


@kernel
def _alternate(
    x: Floats,
    part_size: int,
    u: Floats,
    codes: Floats,
    rank_weight: float,
    n_iterations: int,
    mu: float,
    gamma: float,
) -> Floats:
    """Algorithm 1. It refines C in `codes`, which is [C | Co], and returns X - UC.

    Each multiplier Y is held as Y / μ. p is the identity here, so Ev is E itself and needs no multiplier.
    """
    y1, y2 = np.zeros(x.shape, np.float32), np.zeros(codes.shape, np.float32)
    residuals = _residuals(x, u, codes)
    for _ in range(n_iterations):
        low_rank = shrink_singular_values(_combine(codes, 1.0, y2), rank_weight / mu)
        errors = shrink_groups(_combine(residuals, 1.0, y1), part_size, 1 / mu)
        seen = encode(u, _combine(_combine(x, -1.0, errors), 1.0, y1))
        for k in range(len(x)):
            for m in range(len(u)):
                codes[k, m] = (seen[k, m] + low_rank[k, m] - y2[k, m]) / 2
        residuals = _residuals(x, u, codes)
        _ascend(y1, residuals, errors, gamma)
        _ascend(y2, codes, low_rank, gamma)
        mu *= gamma
    return residuals


@kernel
def _ascend(multiplier: Floats, left: Floats, right: Floats, gamma: float) -> None:
    """Y <- Y + μ (left - right), on Y / μ, while μ grows by γ."""
    for k in range(multiplier.shape[0]):
        for i in range(multiplier.shape[1]):
            multiplier[k, i] = (multiplier[k, i] + left[k, i] - right[k, i]) * np.float32(1 / gamma)


@kernel
def _combine(one: Floats, sign: float, other: Floats) -> Floats:
    """one + sign * other. As an array expression it would take ten times as long to compile."""
    total = np.empty(one.shape, np.float32)
    for k in range(one.shape[0]):
        for i in range(one.shape[1]):
            total[k, i] = one[k, i] + np.float32(sign) * other[k, i]
    return total


@kernel
def encode(subspace: Floats, rows: Floats) -> Floats:
    """UᵀX: (n_shapes, n_points * part_size) -> (n_shapes, n_dimensions)."""
    codes = np.empty((len(rows), len(subspace)), np.float32)
    for m in range(len(subspace)):
        for k in range(len(rows)):
            codes[k, m] = dot(subspace[m], rows[k])
    return codes


@kernel
def _residuals(rows: Floats, subspace: Floats, codes: Floats) -> Floats:
    """X - UC."""
    residuals = rows.copy()
    for k in range(len(rows)):
        for m in range(len(subspace)):
            add_scaled(residuals[k], -codes[k, m], subspace[m])
    return residuals


@kernel
def group_lengths(errors: Floats, part_size: int) -> Floats:
    """‖ε‖₂ of each landmark (Eq. 4): (n_shapes, n_points * part_size) -> (n_shapes, n_points)."""
    lengths = np.empty((len(errors), errors.shape[1] // part_size), np.float32)
    for k in range(lengths.shape[0]):
        for point in range(lengths.shape[1]):
            total = np.float32(0)
            for i in range(point * part_size, (point + 1) * part_size):
                total += errors[k, i] * errors[k, i]
            lengths[k, point] = math.sqrt(total)
    return lengths


@kernel
def shrink_groups(errors: Floats, part_size: int, threshold: float) -> Floats:
    """Pull each landmark's error towards zero, as a whole (L in Eq. 15).

    errors: (n_shapes, n_points * part_size).
    """
    lengths, shrunk = group_lengths(errors, part_size), errors.copy()
    for k in range(lengths.shape[0]):
        for point in range(lengths.shape[1]):
            kept = np.float32(1 - threshold / lengths[k, point] if lengths[k, point] > threshold else 0)
            for i in range(point * part_size, (point + 1) * part_size):
                shrunk[k, i] *= kept
    return shrunk


@kernel
def shrink_singular_values(matrix: Floats, threshold: float) -> Floats:
    """Pull each singular value towards zero (J in Eq. 15)."""
    shrunk = np.zeros(matrix.shape, np.float32)
    # No singular value exceeds the Frobenius norm. The test also keeps out NaN, which the SVD refuses.
    if dot(matrix.ravel(), matrix.ravel()) > threshold**2:
        left, values, right = np.linalg.svd(matrix, full_matrices=False)
        for k in range(len(matrix)):
            for i in range(len(values)):
                add_scaled(shrunk[k], np.float32(left[k, i] * max(values[i] - threshold, 0)), right[i])
    return shrunk
