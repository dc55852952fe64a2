"""How far to trust a fit: its confidence, and each point's visibility."""

import math
from dataclasses import dataclass

import numpy as np

from facefit.arrays import Floats, expect_shape
from facefit.cascade.fitting import Fit

# Added to the last step's length before its logarithm is taken, in face sizes.
STEP_FLOOR = 0.002


@dataclass(frozen=True, eq=False)
class Judge:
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

    def __call__(self, fit: Fit, index: int = 0) -> tuple[float, Floats]:
        """The confidence in one of a fit's shapes, and its points' visibility, (n_points,)."""
        features = fit.view.sample(fit.shapes[index])
        odds = float(self.weights @ evidence(fit, index, features)) + self.bias
        point_odds = np.vecdot(self.point_weights, features) + self.summary_weights @ fit.view.summary
        return 0.5 + 0.5 * math.tanh(odds / 2), sigmoid(point_odds + self.point_bias)


def evidence(fit: Fit, index: int, features: Floats) -> Floats:
    """The shape's features, the view's summary, and the logarithm of the last step's mean length."""
    step = np.abs(fit.shapes[index] - fit.before[index]).sum() / len(features)
    return np.concatenate([features.ravel(), fit.view.summary, [np.log(step + STEP_FLOOR)]])


def sigmoid(odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(odds / 2)
