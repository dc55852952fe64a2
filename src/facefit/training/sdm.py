"""The Supervised Descent Method (Xiong and De la Torre, CVPR 2013)."""

from collections.abc import Iterator, Sequence

import numpy as np

from facefit.cascade.steps import LinearStep
from facefit.geometry.shape_model import ShapeModel
from facefit.training.linear import advance, regress_steps
from facefit.training.regression import principal_axes
from facefit.training.samples import Trials

_N_AXES = 1000


def learn_steps(
    trials: Trials, shapes: Sequence[ShapeModel], rng: np.random.Generator
) -> Iterator[tuple[LinearStep, Trials]]:
    """Δx = R φ + b by least squares, where φ is the features after PCA, as in the paper."""
    for shape in shapes:
        features = trials.some_features(trials.shapes[:, 0])
        centre = features.mean(axis=0)
        steps = regress_steps(trials, shape, centre, principal_axes(features - centre, _N_AXES, rng))
        trials = advance(trials, steps)
        yield steps[-1], trials
