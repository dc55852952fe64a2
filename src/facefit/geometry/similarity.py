"""Similarity transforms, and the face frame.

A *frame* is the similarity from face coordinates to a picture's pixels. In face coordinates the face is
upright, and its box is centred on 0 and has an area of 1.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from facefit.arrays import Floats, Points

Place = TypeVar("Place", complex, Points)


class Similarity(NamedTuple):
    """z -> turn * z + shift. `turn` holds the scale as its length and the roll as its angle."""

    turn: complex
    shift: complex

    @classmethod
    def between(cls, source: Points, target: Points) -> "Similarity":
        """The similarity that takes `source` nearest to `target`, by least squares. Both are (n_points,)."""
        source_centre = complex(source.sum()) / len(source)
        target_centre = complex(target.sum()) / len(target)
        centred = source - source_centre
        turn = complex(np.vdot(centred, target - target_centre) / np.vdot(centred, centred).real)
        return cls(turn, target_centre - turn * source_centre)

    @classmethod
    def of_box(cls, box: Sequence[float]) -> "Similarity":
        """The upright frame of a box x0, y0, x1, y1."""
        x0, y0, x1, y1 = box
        return cls(complex(math.sqrt((x1 - x0) * (y1 - y0))), complex(x0 + x1, y0 + y1) / 2)

    @property
    def size(self) -> float:
        return abs(self.turn)

    def __call__(self, points: Place) -> Place:
        return points * self.turn + self.shift

    def after(self, first: "Similarity") -> "Similarity":
        """The similarity that applies `first`, then this one."""
        return Similarity(self.turn * first.turn, self(first.shift))

    def inverse(self) -> "Similarity":
        return Similarity(1 / self.turn, -self.shift / self.turn)

    def matrix(self) -> Floats:
        """(2, 3), for x, y, 1."""
        turn, shift = self
        return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])

    def departure(self) -> float:
        """How far this is from the identity: the most that it moves a point on the edge of a face."""
        return abs(self.shift) + abs(self.turn - 1) / 2
