"""The linear algebra that the trainers share."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from facefit.arrays import Floats

# Faces are dealt into folds, and each fold's samples are moved by what the others taught. Later steps then
# learn from errors as large as those on unseen faces.
N_FOLDS = 4
_STRENGTHS = (0.001, 0.01, 0.04, 0.15, 0.6, 3.0)


def solve_ridge(gram: Floats, moments: Floats, strength: float) -> Floats:
    """W = (XᵀX + λE)⁻¹ XᵀY, from XᵀX and XᵀY. λ is `strength` times the mean of XᵀX's diagonal."""
    damped = gram.astype(np.float64)
    damped[np.diag_indices_from(damped)] += strength * damped.diagonal().mean() + 1e-12
    return np.linalg.solve(damped, moments).astype(np.float32)


class Regression:
    """Ridge regression from sums, whose strength for each target is chosen by cross-validation.

    groups: the sizes of the blocks of inputs. The penalty treats every block as of the same mean variance.
    """

    def __init__(self, groups: Sequence[int], n_targets: int) -> None:
        self._groups, n_inputs = [size for size in groups if size], sum(groups) + 1
        self._grams = np.zeros((N_FOLDS, n_inputs, n_inputs))
        self._moments = np.zeros((N_FOLDS, n_inputs, n_targets))

    def add(self, fold: int, inputs: Floats, targets: Floats, weights: Floats) -> None:
        """inputs: (n, n_inputs). targets: (n, n_targets). weights: (n,)."""
        roots = np.sqrt(weights, dtype=np.float32)[:, None]
        design, targets = np.column_stack([inputs * roots, roots]), targets * roots
        self._grams[fold] += design.T @ design
        self._moments[fold] += design.T @ targets

    def solve(self) -> Floats:
        """(N_FOLDS + 1, n_inputs + 1, n_targets): the weights, then the bias. See `leave_out_each`."""
        grams, moments = leave_out_each(self._grams), leave_out_each(self._moments)
        count = grams[-1, -1, -1]
        variances = (grams[-1].diagonal() - grams[-1, -1] ** 2 / count)[:-1] + 1e-9 * count
        blocks = np.split(variances, np.cumsum(self._groups)[:-1])
        penalty = np.diag([*np.repeat([block.mean() for block in blocks], self._groups), 1e-6])
        candidates = np.stack([np.linalg.solve(grams + size * penalty, moments) for size in _STRENGTHS])
        # Each fold's squared error, less a constant, under the weights that the other folds gave.
        unseen = candidates[:, :N_FOLDS]
        errors = (unseen * (self._grams @ unseen - 2 * self._moments)).sum(axis=(1, 2))
        best = errors.argmin(axis=0)[None, None, None]
        return np.take_along_axis(candidates, best, 0)[0].astype(np.float32)


def regress_odds(inputs: Floats, targets: Floats, penalty: float) -> tuple[Floats, float]:
    """Logistic regression: w and b, with targets ≈ sigmoid(inputs w + b).

    inputs: (n, d), best of about unit spread. targets: (n,) from 0 to 1.
    penalty: adds penalty |w|² / 2 to the mean loss.
    """
    centre, usual = inputs.mean(axis=0), logit((targets.sum() + 0.5) / (len(targets) + 1))
    design = np.ones((len(inputs), len(centre) + 1), np.float32)
    np.subtract(inputs, centre, out=design[:, :-1])
    penalties = np.append(np.full(len(centre), penalty * len(inputs)), 1.0)

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = (design @ weights.astype(np.float32)).astype(np.float64) + usual
        value = (np.logaddexp(0, odds) - targets * odds).sum() + penalties @ weights**2 / 2
        return value, (expit(odds) - targets).astype(np.float32) @ design + penalties * weights

    weights = minimize(loss, np.zeros(len(penalties)), jac=True, method="L-BFGS-B", options={"maxiter": 40}).x
    return weights[:-1].astype(np.float32), float(usual + weights[-1] - centre @ weights[:-1])


def leave_out_each(sums: Floats) -> Floats:
    """Each fold's sums -> the sums without each fold in turn, and last the sums over all."""
    total = sums.sum(axis=0, keepdims=True)
    return np.concatenate([total - sums, total])


def to_half_precision(weights: Floats) -> Floats:
    """Round to what 16-bit floats can hold, which a model file then stores at half the size."""
    return np.ascontiguousarray(weights.clip(-5e4, 5e4).astype(np.float16), np.float32)
