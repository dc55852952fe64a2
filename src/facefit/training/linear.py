"""Least squares for the linear steps: what PO-CR and SDM share, and the first guess."""

from collections.abc import Sequence

import numpy as np

from facefit.arrays import Floats
from facefit.cascade.steps import Guess, LinearStep
from facefit.geometry.shape_model import ShapeModel
from facefit.training.regression import N_FOLDS, Regression, to_half_precision
from facefit.training.samples import Samples


def regress_steps(
    samples: Samples, shape: ShapeModel, centre: Floats, axes: Floats, directions: Sequence[Floats] = ()
) -> list[LinearStep]:
    """Regress Δp on p and on projections of I(s) - `centre`: a step without each fold, and one with all.

    axes: (m, n_features), to project on.
    directions: more of those, (k, n_features), for each of the steps in turn.
    """
    n = shape.n_parameters
    directions = directions or [axes[:0]] * (N_FOLDS + 1)
    k = len(directions[0])
    regression = Regression([n, k, len(axes)], n)
    for fold, members, features in samples.batches():
        now, wanted = samples.parameters(shape, members)
        features -= centre
        inputs = np.column_stack([now, features @ directions[fold].T, features @ axes.T])
        regression.add(fold, inputs, wanted, samples.weights(members))
    steps = []
    for solution, own in zip(regression.solve(), directions, strict=True):
        weights = to_half_precision(solution[n : n + k].T @ own + solution[n + k : -1].T @ axes)
        carry = np.eye(n, dtype=np.float32) + solution[:n]
        steps.append(LinearStep(shape, weights, solution[-1] - weights @ centre, carry))
    return steps


def advance(samples: Samples, steps: Sequence[LinearStep]) -> Samples:
    """Move each fold's shapes by its step (PO-CR, Eq. 11)."""
    shapes = np.empty_like(samples.shapes)
    for fold, members, features in samples.batches():
        before = samples.shapes[members]
        shapes[members] = steps[fold].move(features, np.concatenate(before)).reshape(before.shape)
    return samples.moved(shapes)


def learn_guess(samples: Samples, shape: ShapeModel) -> tuple[Guess, Samples]:
    """Regress p* on the views' summaries. The guess replaces each sample's first shape, as in a fit."""
    summaries = np.concatenate([samples.view(index).summaries for index in range(len(samples))])
    spread = summaries.std(axis=0) + 1e-3
    regression = Regression([summaries.shape[1]], shape.n_parameters)
    for fold in range(N_FOLDS):
        members = samples.folds == fold
        regression.add(
            fold, summaries[members] / spread, shape.encode(samples.truth[members]), np.ones(members.sum())
        )
    guesses = [Guess(shape, solution[:-1].T / spread, solution[-1]) for solution in regression.solve()]
    shapes = samples.shapes.copy()
    shapes[:, 0] = [guesses[fold](summaries[[index]])[0] for index, fold in enumerate(samples.folds)]
    return guesses[-1], samples.moved(shapes)
