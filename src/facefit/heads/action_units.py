"""Action units, against the person's own resting face."""

import math
from dataclasses import dataclass

import numpy as np

from facefit.arrays import Floats, expect_shape, sigmoid
from facefit.cascade.confidence import FOUND
from facefit.heads.names import UNITS, UPPER_UNITS
from facefit.heads.perceptron import Linear

_UPPER = np.isin(UNITS, UPPER_UNITS)
# Sums the log chances that a half's units are absent. The brows' units come together, so count half each.
_SAME_HALF = np.equal.outer(_UPPER, _UPPER) * np.where(_UPPER, 0.5, 1)
# The usual resting face counts as this many seconds of the person's own. People's brows differ by as much as
# they move, but a mouth that smiles throughout is more often a smile.
_PRIOR = np.where(_UPPER, 0.003, 0.1)
_LONGEST_STEP = 0.5  # In seconds. A frame after an absence stands for no more.
_MOST_INTENSE = 5


class Rest:
    """A person's resting face. shifts: (n_units,), of its log odds from the usual ones."""

    def __init__(self) -> None:
        self.shifts = [0.0] * len(UNITS)
        self._sums, self._weights, self._time = np.zeros(len(UNITS)), _PRIOR.copy(), math.inf

    def learn(self, units: ActionUnits, odds: Floats, known: Floats, time: float) -> None:
        step, self._time = min(max(time - self._time, 0), _LONGEST_STEP), time
        weights = step * known * np.exp(-_SAME_HALF.dot(known * np.logaddexp(0, odds)))
        self._sums += weights * (odds - units.usual)
        self._weights += weights
        self.shifts = (units.personal * self._sums / self._weights).tolist()


@dataclass(frozen=True, eq=False)
class ActionUnits:
    """Logistic regressions. The last of `UNITS`, the blink, is read from how far the eyes are open.

    layer: to the log odds of the others.
    blink: the slope and bias of the blink's log odds, in the gap between the wider eye's lids.
    usual: (n_units,), the log odds of an average calm face. shut: the blink's, for shut eyes.
    personal: (n_units,), 1 for a unit that is judged against the person's rest, and 0 for one that is not.
    """

    layer: Linear
    blink: Floats
    usual: Floats
    shut: float
    personal: Floats

    def __post_init__(self) -> None:
        expect_shape("the action units' bias", self.layer.bias, len(UNITS) - 1)

    def with_blink(self, odds: Floats, gap: float) -> list[float]:
        """The log odds of all `UNITS`, given those of `layer`."""
        slope, bias = self.blink.tolist()
        return [*odds.tolist(), slope * gap + bias]

    def __call__(self, odds: list[float], rest: Rest) -> list[float]:
        """The values of `ACTION_UNITS`."""
        own, usual = (
            [value - shift for value, shift in zip(odds, rest.shifts, strict=True)],
            self.usual.item(-1),
        )
        # Narrow eyes shut no further than others, so the blink is rescaled, and not only shifted.
        closure = (own[-1] - usual) / max(self.shut - usual - rest.shifts[-1], 1)
        own[-1] = usual + closure * (self.shut - usual)
        chances = sigmoid(np.array(own)).tolist()
        return [*chances, *[value >= FOUND for value in chances], _MOST_INTENSE * min(max(closure, 0), 1)]
