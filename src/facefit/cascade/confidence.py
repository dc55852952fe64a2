"""How far to trust a fit: its confidence, and each point's visibility."""

import math
from dataclasses import dataclass

import numpy as np

from facefit.arrays import Floats, Points, expect_shape, probability
from facefit.descriptors.base import View

# A face counts as found, and a point as visible, from this probability up.
FOUND = 0.5
# Added to the last step's length before its logarithm is taken, in face sizes.
STEP_FLOOR = 0.002


@dataclass(frozen=True, eq=False)
class Confidence:
    """Two logistic regressions on what the descriptor sees at the fitted points.

    weights: over `evidence`.
    point_weights: (n_points, n_features), over each point's own features.
    summary_weights: (n_points, n_summary).
    """

    weights: Floats
    bias: float
    point_weights: Floats
    summary_weights: Floats
    point_bias: Floats

    def __post_init__(self) -> None:
        expect_shape("the visibility weights", self.point_weights, len(self.point_bias), None)
        expect_shape("the visibility summary weights", self.summary_weights, len(self.point_bias), None)

    def __call__(self, view: View, shape: Points, before: Points) -> tuple[float, Floats]:
        """The confidence in `shape`, to which the last step moved `before`, and its points' visibility."""
        features = view.sample(shape)
        odds = float(self.weights.dot(evidence(view, features, shape - before))) + self.bias
        point_odds = np.vecdot(self.point_weights, features) + self.summary_weights.dot(view.summary)
        return probability(odds), sigmoid(point_odds + self.point_bias)


@dataclass(frozen=True, eq=False)
class SummaryConfidence:
    """The same from the descriptor's summary alone, which saves sampling its map again.

    weights: (1 + n_points, n_summary), for the confidence, and then for each point's visibility.
    """

    weights: Floats
    bias: Floats

    def __post_init__(self) -> None:
        expect_shape("the confidence's weights", self.weights, len(self.bias), None)

    def __call__(self, view: View, shape: Points, before: Points) -> tuple[float, Floats]:
        chances = sigmoid(self.weights.dot(view.summary) + self.bias)
        return chances.item(0), chances[1:]


def evidence(view: View, features: Floats, step: Points) -> Floats:
    """A shape's features, the view's summary, and the logarithm of the last step's mean length."""
    length = math.log(sum(np.abs(step).tolist()) / len(step) + STEP_FLOOR)
    return np.concatenate([features.ravel(), view.summary, (length,)], dtype=np.float32)


def sigmoid(odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(odds / 2)
