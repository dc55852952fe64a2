"""Project-Out Cascaded Regression (Tzimiropoulos, CVPR 2015). docs/pocr.md lists the departures."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats
from facefit.cascade.steps import LinearStep
from facefit.geometry.pca import principal_components
from facefit.geometry.shape_model import ShapeModel
from facefit.training.linear import advance, regress_steps
from facefit.training.regression import N_FOLDS, leave_out_each, solve_ridge
from facefit.training.samples import Samples

N_APPEARANCES = 600  # m
_RIDGE = 1e-4


class Appearance(NamedTuple):
    """A(c) = A0 + A c (Eq. 2). mean: (n_features,), A0. basis: (m, n_features), Aᵀ."""

    mean: Floats
    basis: Floats


def learn_appearance(features: Floats, n_components: int) -> Appearance:
    """PCA of the features at the true shapes, (n_faces, n_features) (section 3.1)."""
    mean = features.mean(axis=0)
    return Appearance(mean, principal_components(features - mean, n_components).axes)


def sum_perturbations(samples: Samples, shape: ShapeModel, centre: Floats) -> tuple[Floats, Floats]:
    """Σ Δp Δpᵀ and Σ Δp (I(s) - A0)ᵀ for each fold, with Δp's mean removed: all that Eq. 9 needs."""
    n = shape.n_parameters
    grams, moments = np.zeros((N_FOLDS, n, n)), np.zeros((N_FOLDS, n, len(centre)))
    usual = shape.encode(samples.truth.mean(axis=0)) - shape.encode(samples.shapes.mean(axis=(0, 1)))
    for fold, members, features in samples.batches():
        wanted = samples.parameters(shape, members)[1] - usual
        grams[fold] += wanted.T @ wanted
        moments[fold] += wanted.T @ features - np.outer(wanted.sum(axis=0), centre)
    return grams, moments


def averaged_jacobian(gram: Floats, moments: Floats) -> Floats:
    """Jᵀ, (n, n_features): the J that minimises Σ |I(s) + J Δp - A0|², by ridge regression (Eq. 9)."""
    return -solve_ridge(gram, moments, _RIDGE)


def project_out(rows: Floats, appearance: Appearance) -> Floats:
    """Apply P = E - A Aᵀ to each of `rows`. As P is a projection, P J solves Eq. 9 in P's norm."""
    return rows - (rows @ appearance.basis.T) @ appearance.basis


def hessian(jacobian: Floats) -> Floats:
    """H_P = J_Pᵀ J_P (step II)."""
    return jacobian @ jacobian.T


def descent_directions(jacobian: Floats) -> Floats:
    """R = -H_P⁻¹ J_Pᵀ, (n, n_features): Eq. 10, with the minus sign of Eq. 8 that the paper drops there."""
    return -solve_ridge(hessian(jacobian), jacobian, _RIDGE)


def learn_directions(samples: Samples, shape: ShapeModel, appearance: Appearance) -> list[Floats]:
    """R without each fold, and with all (steps I to III)."""
    grams, moments = map(leave_out_each, sum_perturbations(samples, shape, appearance.mean))
    jacobians = map(averaged_jacobian, grams, moments, strict=False)
    return [descent_directions(project_out(jacobian, appearance)) for jacobian in jacobians]


def learn_steps(
    samples: Samples,
    shapes: Sequence[ShapeModel],
    rng: np.random.Generator,
    n_appearances: int = N_APPEARANCES,
) -> Iterator[tuple[LinearStep, Samples]]:
    """The paper's step R (I - A0) is only an input: how far to trust it, beside p and c, is regressed."""
    appearance = learn_appearance(samples.some_features(samples.truth), n_appearances)
    for shape in shapes:
        directions = learn_directions(samples, shape, appearance)
        steps = regress_steps(samples, shape, appearance.mean, appearance.basis, directions)
        samples = advance(samples, steps)
        yield steps[-1], samples
