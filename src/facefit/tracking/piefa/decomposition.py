"""The low-rank and group-sparse decomposition X = UC + E (PIEFA, sections 3.3 and 4).

The paper's matrices are held transposed, so that each particle is one row.
"""

from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats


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
    """Minimise ‖[C | Co]‖* / λ + ‖E‖₂,₁ subject to X = UC + E (Eq. 13), by Algorithm 1.

    parts: (n_shapes, n_points, part_size), X.
    subspace: (n_dimensions, n_points * part_size), Uᵀ.
    past: (n_past, n_dimensions), Coᵀ, the codes of well-aligned earlier frames.
    rank_weight: 1 / λ.
    """
    rows, part_size, n = parts.reshape(len(parts), -1), parts.shape[2], len(parts)
    codes, (n_iterations, mu, gamma) = np.concatenate([rows @ subspace.T, past]), schedule
    # Each multiplier Y is held as Y / μ. p is the identity here, so Ev is E itself and needs no multiplier.
    residuals, y1, y2 = rows - codes[:n] @ subspace, np.zeros_like(rows), np.zeros_like(codes)
    for _ in range(n_iterations):
        low_rank = shrink_singular_values(codes + y2, rank_weight / mu)
        errors = shrink_groups(residuals + y1, part_size, 1 / mu)
        codes[:n] = ((rows - errors + y1) @ subspace.T + (low_rank - y2)[:n]) / 2
        residuals = rows - codes[:n] @ subspace
        y1, y2, mu = (y1 + residuals - errors) / gamma, (y2 + codes - low_rank) / gamma, mu * gamma
    return Decomposition(codes[:n], residuals, group_lengths(residuals, part_size))


def decompose_one(parts: Floats, subspace: Floats) -> Decomposition:
    """Minimise ‖E*‖₂,₁ subject to X* = UC* + E* (Eq. 9). parts: (n_points, part_size)."""
    return decompose(
        parts[None], subspace, np.zeros((0, len(subspace)), np.float32), 0.0, Schedule(3, 2.0, 1.5)
    )


def group_lengths(errors: Floats, part_size: int) -> Floats:
    """‖ε‖₂ of each landmark (Eq. 4): (n_shapes, n_points * part_size) -> (n_shapes, n_points)."""
    groups = errors.reshape(len(errors), -1, part_size)
    return np.sqrt(np.vecdot(groups, groups))


def shrink_groups(errors: Floats, part_size: int, threshold: float) -> Floats:
    """Pull each landmark's error towards zero, as a whole (L in Eq. 15).

    errors: (n_shapes, n_points * part_size).
    """
    kept = np.maximum(1 - threshold / (group_lengths(errors, part_size) + 1e-12), 0)
    return errors * kept.repeat(part_size, axis=1)


def shrink_singular_values(matrix: Floats, threshold: float) -> Floats:
    """Pull each singular value towards zero (J in Eq. 15)."""
    # No singular value exceeds the Frobenius norm. The test also keeps out NaN, which the SVD refuses.
    if not np.linalg.norm(matrix) > threshold:
        return np.zeros_like(matrix)
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    return left * np.maximum(values - threshold, 0) @ right
