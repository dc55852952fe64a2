"""The paper's own subspace of features, and its adaptation to one face (PIEFA, section 3.5)."""

import math

import numpy as np

from facefit.arrays import Floats
from facefit.tracking.piefa.decomposition import (
    Decomposition,
    Schedule,
    decompose,
    decompose_one,
    shrink_groups,
)
from facefit.tracking.piefa.prior import Prior

# The nuclear norm only bites for λ between about 1 / √(LK) and 1 / √L. λ is this many times the former.
_SPARSITY = 2.5
_SCHEDULE = Schedule(n_iterations=2, penalty=2.0, growth=1.5)
_N_PAST = 2  # Ko
_LEAST_RATE = 0.3  # η, once the first few frames have been averaged.
_CLIP = 2.0  # In an update, each landmark's error is clipped at this many times the mean.


class Subspace:
    """One face's own U and Co. They start as the prior's, and are never shared."""

    def __init__(self, prior: Prior, adapt: bool) -> None:
        self.prior, self._adapt = prior, adapt
        self._subspace = prior.subspace.copy()
        self._past = np.zeros((0, len(prior.subspace)), np.float32)
        self._n_updates = 0

    def decompose(self, parts: Floats) -> Decomposition:
        """Eq. 13 for one frame's ensemble, (n_shapes, n_points, part_size)."""
        rank_weight = math.sqrt(parts.shape[0] * parts.shape[1]) / _SPARSITY
        return decompose(parts, self._subspace, self._past, rank_weight, _SCHEDULE)

    def learn(self, parts: Floats, ensemble_errors: Floats) -> None:
        """Add X*, (n_points, part_size), to Co and turn U towards it, if it is well aligned."""
        codes, residuals, errors = decompose_one(parts, self._subspace)
        # The first update is not gated, or a person unlike the training faces would never be learned.
        if self._n_updates and not well_aligned(ensemble_errors, errors, self.prior.threshold):
            return
        self._n_updates += 1
        self._past = np.concatenate([codes, self._past[: _N_PAST - 1]])
        if self._adapt:
            pull = residuals - shrink_groups(
                residuals, parts.shape[1], _CLIP * float(errors.sum()) / errors.size
            )
            follow_geodesic(self._subspace, codes[0], pull[0], max(1 / self._n_updates, _LEAST_RATE))


def well_aligned(ensemble_errors: Floats, best_errors: Floats, threshold: float) -> bool:
    """max(‖E‖, K ‖E*‖) < τ (Eq. 12), with both sides divided by KL."""
    return all(errors.sum() < threshold * errors.size for errors in (ensemble_errors, best_errors))


def follow_geodesic(subspace: Floats, code: Floats, pull: Floats, rate: float) -> None:
    """U <- U + ΔU (Eqs. 10 and 11), in place: turn the direction UC* towards `pull`, keeping U orthonormal.

    subspace: (n_dimensions, size), Uᵀ.
    code: (n_dimensions,), C*.
    pull: (size,), (Y* + μh*) / μ, which is the residual with each landmark's length clipped at 1 / μ.
    rate: η, as the share of the angle ψ that would take the whole pull into the subspace.
    """
    omega = pull - subspace @ pull @ subspace
    omega_length, code_length = math.sqrt(omega @ omega), math.sqrt(code @ code)
    if omega_length > 1e-3 and code_length > 1e-3:
        psi, direction = rate * math.atan2(omega_length, code_length), code / code_length
        turn = (math.cos(psi) - 1) * direction @ subspace + math.sin(psi) / omega_length * omega
        subspace += np.outer(direction, turn)
