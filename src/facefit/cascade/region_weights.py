"""A region's stage as the plain arrays that its loops take."""

from functools import lru_cache

import numpy as np

from facefit.arrays import expect_shape, float32s
from facefit.cascade.confidence import Confidence
from facefit.cascade.region_loops import StageWeights
from facefit.cascade.stage import Stage
from facefit.cascade.steps import LinearStep
from facefit.descriptors.base import scale_and_grid
from facefit.descriptors.bilinear import LANES
from facefit.descriptors.learned import Learned
from facefit.errors import FacefitError

_CERTAIN = 40.0  # Log odds whose probability rounds to 1.


@lru_cache(maxsize=8)
def stage_weights(stage: Stage, n_points: int) -> StageWeights:
    """Compiled loops check no index, so the shape of every array is checked here."""
    descriptor, guess, confidence = stage.descriptor, stage.guess, stage.confidence
    steps = [step for step in stage.steps if isinstance(step, LinearStep)]
    if not isinstance(descriptor, Learned) or guess is None:
        raise FacefitError("a region's stage needs a learned descriptor and a guess")
    if len(steps) < len(stage.steps) or isinstance(confidence, Confidence):
        raise FacefitError("a region's steps must be linear, and its confidence that of a summary")
    maps, summaries = descriptor.describe(np.zeros((1, descriptor.side, descriptor.side), np.uint8))
    if maps.shape[-1] % LANES:
        raise FacefitError(f"a region's map must have a multiple of {LANES} channels")
    expect_shape("a region's guess", guess.folded[0], 2 * n_points, summaries.size)

    # A step with fewer parameters than another is padded with zeros.
    n_parameters = max((len(step.bias) for step in steps), default=0)
    n_features = n_points * descriptor.grid**2 * maps.shape[-1]
    carry = np.zeros((len(steps), n_parameters, 2 * n_points), np.float32)
    bias = np.zeros((len(steps), n_parameters), np.float32)
    descent = np.zeros((len(steps), n_parameters, n_features), np.float32)
    basis = np.zeros((len(steps), 2 * n_points, n_parameters), np.float32)
    mean = np.zeros((len(steps), 2 * n_points), np.float32)
    for n, step in enumerate(steps):
        expect_shape("a region's step", step.weights, None, n_features)
        own = slice(len(step.bias))
        carry[n, own], bias[n, own], descent[n, own], basis[n, :, own], mean[n] = step.folded

    odds = np.zeros((1 + n_points, summaries.size), np.float32)
    odds_bias = np.full(1 + n_points, _CERTAIN, np.float32)
    if confidence is not None:
        expect_shape("a region's confidence", confidence.weights, *odds.shape)
        odds, odds_bias = float32s(confidence.weights), float32s(confidence.bias)
    scale, grid = scale_and_grid(descriptor, maps.shape[1])
    return StageWeights(*guess.folded, scale, grid, carry, bias, descent, basis, mean, odds, odds_bias)
