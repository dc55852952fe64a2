"""The points in three dimensions."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from types import ModuleType
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from facefit.arrays import Floats, Points, expect_shape
from facefit.geometry.pose import facing, rotation_of
from facefit.heads import depth_loops
from facefit.heads.base import Subjects
from facefit.heads.depth_loops import N_ANGLE_TERMS

_MOBILE_WEIGHT = 0.3  # In placing the head. Lips that counted in full would bring a smile nearer.


class Sight(NamedTuple):
    """One face as a camera would see it that turned to look at it. `depth_loops` defines the fields."""

    axes: Floats
    rotation: Floats
    distance: float
    lines: Points
    inputs: Floats


@dataclass
class _Proportions:
    """The mean of the heads that a track has shown."""

    head: Floats | float = 0.0
    n: int = 0

    def steady(self, head: Floats, mobility: Floats) -> Floats:
        """Add `head`, and return the mean, moved towards it as far as each point is mobile."""
        self.n += 1
        change = head - self.head
        self.head = self.head + change / self.n
        return self.head + change * (mobility * (1 - 1 / self.n))


@dataclass(frozen=True, eq=False)
class DepthHead:
    """Regresses the person's head, places it, and moves each inner point onto its line of sight.

    It follows a head that gives the pose. Heads are in millimetres, along their own axes.
    mean: (n_points, 3), the average head.
    weights: (n_inputs, 3 * n_points), from a `Sight`'s inputs to the person's head, less the mean.
    mobility: (n_points,), from 0 for a point that no expression moves, to 1. In video, the rest is averaged.
    outline: the points that a picture shows on the face's edge, wherever that lies on the head.
    """

    mean: Floats
    weights: Floats
    mobility: Floats
    outline: tuple[int, ...]
    measure: ClassVar[str] = "3d"

    def __post_init__(self) -> None:
        expect_shape("the mean head", self.mean, len(self.mobility), 3)
        expect_shape("the depth's weights", self.weights, self.mean.size + N_ANGLE_TERMS, self.mean.size)

    def __call__(self, subjects: Subjects) -> dict[str, Floats]:
        place = _loops(subjects).place
        points = np.empty((len(subjects), *self.mean.shape), np.float32)
        for row in range(len(subjects)):
            if math.isnan(subjects.measured["pose"][row, 2]):
                points[row] = np.nan
                continue
            axes, rotation, distance, lines, inputs = self.sight(subjects, row)
            head = self.mean + inputs.dot(self.weights).reshape(-1, 3)
            head = subjects.recall(_Proportions, row).steady(head, self._mobility)
            place(head, lines, axes, rotation, distance, self._anchors, self._inner, points[row])
        return {"points3d": points}

    def sight(self, subjects: Subjects, row: int) -> Sight:
        """Of a face that has a pose."""
        position = subjects.measured["pose"][row].tolist()[:3]
        axes, distance = facing(*position), math.hypot(*position)
        rotation = rotation_of(*subjects.measured["view"][row].tolist())
        lines, inputs = np.empty(len(self.mean), complex), np.empty(len(self.weights), np.float32)
        points, (middle, focal) = subjects.fits.points[row], subjects.camera
        _loops(subjects).look(
            points, middle, float(focal), axes, rotation, distance, self._mean, lines, inputs
        )
        return Sight(axes, rotation, distance, lines, inputs)

    @cached_property
    def _mean(self) -> Floats:
        return self.mean.astype(float)  # One type of matrix is less to compile.

    @cached_property
    def _inner(self) -> NDArray[np.bool_]:
        return ~np.isin(np.arange(len(self.mean)), self.outline)

    @cached_property
    def _mobility(self) -> Floats:
        return self.mobility[:, None].repeat(3, axis=1)  # Broadcasting is slower.

    @cached_property
    def _anchors(self) -> Floats:
        """Each point's weight in placing the head."""
        weights = self._inner * np.interp(self.mobility, (0, 1), (1, _MOBILE_WEIGHT))
        return weights / weights.sum()


def _loops(subjects: Subjects) -> ModuleType:
    """The plain loops for a photo, and the compiled ones for video, which has loaded numba already."""
    return depth_loops if subjects.memories is None else _kernels()


@cache
def _kernels() -> ModuleType:
    return import_module("facefit.heads.depth_kernels")
