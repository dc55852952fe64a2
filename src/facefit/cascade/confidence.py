"""How far to trust a fit: its confidence, and each point's visibility."""

from dataclasses import dataclass

import numpy as np

from facefit.arrays import Floats, Points, expect_shape, sigmoid
from facefit.descriptors.base import Views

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

    def __call__(self, views: Views, shapes: Points, before: Points) -> tuple[Floats, Floats]:
        """The confidence in each face's shape, (n,), and its points' visibility, (n, n_points).

        shapes, before: (n, n_points), after the last step and before it.
        """
        features = views.sample(shapes)
        odds = np.vecdot(evidence(views, features, shapes - before), self.weights) + self.bias
        point_odds = np.vecdot(self.point_weights, features) + self.point_bias
        point_odds += np.matvec(self.summary_weights, views.summaries)
        return sigmoid(odds), sigmoid(point_odds)


@dataclass(frozen=True, eq=False)
class SummaryConfidence:
    """The same from the descriptor's summary alone, which saves sampling its map again.

    weights: (1 + n_points, n_summary), for the confidence, and then for each point's visibility.
    """

    weights: Floats
    bias: Floats

    def __post_init__(self) -> None:
        expect_shape("the confidence's weights", self.weights, len(self.bias), None)

    def __call__(self, views: Views, shapes: Points, before: Points) -> tuple[Floats, Floats]:
        chances = sigmoid(np.matvec(self.weights, views.summaries) + self.bias)
        return chances[:, 0], chances[:, 1:]


def evidence(views: Views, features: Floats, steps: Points) -> Floats:
    """For each face: its shape's features, its summary, and the logarithm of the last step's mean length."""
    lengths = np.add.reduce(np.abs(steps), axis=-1, keepdims=True) / steps.shape[-1]
    flat = features.reshape(len(steps), -1)
    return np.concatenate([flat, views.summaries, np.log(lengths + STEP_FLOOR)], axis=-1)
