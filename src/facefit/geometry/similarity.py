"""A similarity transform.

A face's *transform* is the similarity from face coordinates to a picture's pixels. In face coordinates the
face is upright, and its box is centred on 0 and has an area of 1.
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
    def between(cls, source: Points, target: Points) -> Similarity:
        """The similarity that takes `source` nearest to `target`, by least squares. Both are (n_points,)."""
        return cls(*target.dot(similarity_solver(source)).tolist())

    @classmethod
    def of_box(cls, box: Sequence[float]) -> Similarity:
        """The upright transform of a box x0, y0, x1, y1."""
        x0, y0, x1, y1 = box
        return cls(complex(math.sqrt((x1 - x0) * (y1 - y0))), complex(x0 + x1, y0 + y1) / 2)

    def box(self) -> tuple[float, float, float, float]:
        """The upright square of this transform's size and centre, as x0, y0, x1, y1."""
        low, high = self.shift - self.size * (0.5 + 0.5j), self.shift + self.size * (0.5 + 0.5j)
        return low.real, low.imag, high.real, high.imag

    @property
    def size(self) -> float:
        return abs(self.turn)

    def __call__(self, points: Place) -> Place:
        return points * self.turn + self.shift

    def after(self, first: Similarity) -> Similarity:
        """The similarity that applies `first`, then this one."""
        return Similarity(self.turn * first.turn, self(first.shift))

    def inverse(self) -> Similarity:
        return Similarity(1 / self.turn, -self.shift / self.turn)

    def matrix(self) -> Floats:
        """(2, 3), for x, y, 1."""
        turn, shift = self
        return np.array((turn.real, -turn.imag, shift.real, turn.imag, turn.real, shift.imag)).reshape(2, 3)

    def departure(self) -> float:
        """How far this is from the identity: the most that it moves a point on the edge of a face."""
        return abs(self.shift) + abs(self.turn - 1) / 2


def similarity_solver(source: Points) -> Points:
    """(n_points, 2): any shapes times this give the least-squares turn and shift from `source` to each."""
    centre = complex(source.sum()) / len(source)
    solver = np.empty((len(source), 2), source.dtype)
    turn = solver[:, 0] = (centred := source - centre).conj() / np.vdot(centred, centred).real
    solver[:, 1] = 1 / len(source) - centre * turn
    return solver
