"""Action units, against the person's own resting face."""

import math
from dataclasses import dataclass, field

import numpy as np

from facefit.arrays import Floats, expect_shape
from facefit.cascade.confidence import FOUND, sigmoid
from facefit.heads.base import Subject
from facefit.heads.names import UNITS, UPPER_UNITS
from facefit.heads.perceptron import Linear

_UPPER = np.isin(UNITS, UPPER_UNITS)
# Sums the log chances that a half's units are absent. The brows' units come together, so count half each.
_SAME_HALF = np.equal.outer(_UPPER, _UPPER) * np.where(_UPPER, 0.5, 1)
# The usual resting face counts as this many seconds of the person's own. People's brows differ by as much as
# they move, but a mouth that smiles throughout is more often a smile.
_PRIOR = np.where(_UPPER, 0.003, 0.1)
_LONGEST_STEP = 0.2  # In seconds. A frame after an absence stands for no more.
_MOST_INTENSE = 5


@dataclass
class _Rest:
    """A track's mean odds, less the usual. In each half of the face, a frame counts as far as it is calm."""

    sums: Floats | float = 0.0
    weights: Floats = field(default_factory=_PRIOR.copy)
    time: float = math.inf


@dataclass(frozen=True, eq=False)
class ActionUnits:
    """Logistic regressions. The last of `UNITS`, the blink, is read from how far the eyes are open.

    layer: to the log odds of the others.
    blink: the slope and bias of the blink's log odds, in the wider eye's opening.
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

    def __call__(self, subject: Subject, inputs: Floats, opening: float, known: Floats) -> Floats:
        """The values of `ACTION_UNITS`. known: (n_units,), 1 for each unit that can be seen, and else 0."""
        slope, bias = self.blink.tolist()
        odds = np.concatenate([self.layer(inputs), (slope * opening + bias,)])
        rest = subject.recall(_Rest)
        shift = self.personal * rest.sums / rest.weights
        # Narrow eyes shut no further than others, so the blink is rescaled, and not shifted.
        usual = float(self.usual[-1])
        closure = (odds[-1] - usual - shift[-1]) / max(self.shut - usual - shift[-1], 1)
        own = odds - shift
        own[-1] = usual + closure * (self.shut - usual)

        step, rest.time = min(max(subject.time - rest.time, 0), _LONGEST_STEP), subject.time
        calm = np.exp(-_SAME_HALF.dot(known * np.logaddexp(0, odds)))
        weights = step * known * calm
        rest.sums, rest.weights = rest.sums + weights * (odds - self.usual), rest.weights + weights

        chances = sigmoid(own)
        values = np.concatenate([chances, chances >= FOUND, (_MOST_INTENSE * min(max(closure, 0), 1),)])
        return np.where(np.concatenate([known, known, known[-1:]]), values, np.nan)
