"""Logistic regression, for inputs too wide for a Hessian to be stored."""

import numpy as np

from facefit.arrays import Floats
from facefit.cascade.confidence import sigmoid

_NEWTON_STEPS, _CG_STEPS = 6, 12


def regress_odds(inputs: Floats, targets: Floats, penalty: float) -> tuple[Floats, float]:
    """Logistic regression by Newton-CG: w and b, with targets ≈ sigmoid(inputs w + b).

    inputs: (n, d), best of about unit spread. targets: (n,) from 0 to 1.
    penalty: adds penalty |w|² / 2 to the mean loss.
    """
    centre, share = inputs.mean(axis=0), (targets.sum() + 0.5) / (len(targets) + 1)
    design = np.ones((len(inputs), len(centre) + 1), np.float32)
    np.subtract(inputs, centre, out=design[:, :-1])
    penalties = np.append(np.full(len(centre), penalty * len(inputs)), 1.0).astype(np.float32)
    start = np.append(np.zeros_like(centre), np.log(share / (1 - share))).astype(np.float32)
    weights: Floats = start
    targets = targets.astype(np.float32)

    def loss(weights: Floats) -> float:
        odds = design @ weights
        return float((np.logaddexp(0, odds) - targets * odds).sum() + penalties @ (weights - start) ** 2 / 2)

    for _ in range(_NEWTON_STEPS):
        chances = sigmoid(design @ weights)
        gradient = (chances - targets) @ design + penalties * (weights - start)
        step = _solve_weighted(design, chances * (1 - chances), penalties, gradient)
        weights = min((weights - size * step for size in (1, 0.3, 0.05)), key=loss)
    return weights[:-1], float(weights[-1] - centre @ weights[:-1])


def _solve_weighted(design: Floats, curvature: Floats, penalties: Floats, target: Floats) -> Floats:
    """Roughly solve (Xᵀ diag(curvature) X + diag(penalties)) x = target, by conjugate gradients."""
    solution, residual, direction = np.zeros_like(target), target.copy(), target.copy()
    for _ in range(_CG_STEPS):
        if (size := residual @ residual) <= 1e-3 * (target @ target):
            break
        image = (curvature * (design @ direction)) @ design + penalties * direction
        length = size / (direction @ image)
        solution += length * direction
        residual -= length * image
        direction = residual + (residual @ residual) / size * direction
    return solution
