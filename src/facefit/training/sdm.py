"""The Supervised Descent Method (Xiong and De la Torre, CVPR 2013)."""

from collections.abc import Iterator, Sequence

import numpy as np

from facefit.cascade.steps import LinearStep
from facefit.geometry.pca import principal_components
from facefit.geometry.shape_model import ShapeModel
from facefit.training.linear import advance, regress_steps
from facefit.training.samples import Samples

_N_AXES = 1000


def learn_steps(
    samples: Samples, shapes: Sequence[ShapeModel], rng: np.random.Generator
) -> Iterator[tuple[LinearStep, Samples]]:
    """Δx = R φ + b by least squares, where φ is the features after PCA, as in the paper."""
    for shape in shapes:
        features = samples.some_features(samples.shapes[:, 0])
        centre = features.mean(axis=0)
        steps = regress_steps(samples, shape, centre, principal_components(features - centre, _N_AXES).axes)
        samples = advance(samples, steps)
        yield steps[-1], samples
