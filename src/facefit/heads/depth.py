"""The points in three dimensions."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from facefit.arrays import Floats, expect_shape
from facefit.geometry.pose import rotation_of
from facefit.heads.base import Subject

N_ANGLE_TERMS = 7
_MOBILE_WEIGHT = 0.3  # In placing the head. Lips that counted in full would bring a smile nearer.
_SUM = np.ones((3, 3))  # Gives each coordinate the sum of all three, faster than broadcasting does.
# A rigid body's six small motions: three shifts, and three turns, as cross products.
_SHIFTS = np.eye(6, 3)[:, None]
_TURNS = np.cross(np.eye(6, 3, -3)[:, None], np.eye(3))


@dataclass
class _Proportions:
    """The mean of the heads that a track has shown."""

    head: Floats | float = 0.0
    n: int = 0

    def add(self, head: Floats) -> Floats:
        self.n += 1
        self.head = mean = self.head + (head - self.head) / self.n
        return mean


@dataclass(frozen=True, eq=False)
class DepthHead:
    """Regresses the person's head, places it, and moves each inner point onto its line of sight.

    It follows a head that gives the pose. Heads are in millimetres, along their own axes.
    mean: (n_points, 3), the average head.
    weights: (n_inputs, 3 * n_points), from `inputs` to the person's head, less the mean.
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

    def __call__(self, subject: Subject) -> dict[str, Floats]:
        if not math.isfinite(sum(subject.measured["pose"])):
            return {"points3d": np.full(self.mean.shape, np.nan)}
        rotation, rays, inputs = self.inputs(subject)
        head = self.mean + inputs.dot(self.weights).reshape(-1, 3)
        usual = subject.recall(_Proportions).add(head)
        turned = (usual + self.mobility[:, None] * (head - usual)).dot(rotation.T)
        placed = _place(turned, np.array(subject.measured["pose"][:3]), rays, self._anchors)
        return {"points3d": np.where(self._inner, _onto(rays, placed), placed)}

    def inputs(self, subject: Subject) -> tuple[Floats, Floats, Floats]:
        """The pose's rotation; (n_points, 3), each point's direction; and the terms of the regression.

        Those are the side from which the head is seen, and how far its points lie from the mean head's,
        across the line of sight. They leave out perspective, as the lens is seldom known.
        """
        pose, (middle, focal) = subject.measured["pose"], subject.camera
        rotation, centre = rotation_of(*pose[3:]), np.array(pose[:3])
        rays = np.full(self.mean.shape, focal, float)
        rays[:, 0], rays[:, 1] = (offsets := subject.face.points - middle).real, offsets.imag
        rays /= np.sqrt((rays * rays).dot(_SUM))
        distance = math.hypot(*pose[:3])
        x, y, z = (sight := centre.dot(rotation) / distance).tolist()
        seen = (rays * (distance**2 / rays.dot(centre))[:, None] - centre).dot(rotation)
        expected = self.mean - self.mean.dot(sight)[:, None] * sight
        terms = [(seen - expected).ravel(), (x, x * y, x * z, y, z, x * x, 1)]
        return rotation, rays, np.concatenate(terms, dtype=np.float32)

    @cached_property
    def _inner(self) -> NDArray[np.bool_]:
        return ~np.isin(np.arange(len(self.mean)), self.outline)[:, None]

    @cached_property
    def _anchors(self) -> Floats:
        return self._inner * np.interp(self.mobility, (0, 1), (1, _MOBILE_WEIGHT))[:, None].repeat(3, axis=1)


def _onto(rays: Floats, points: Floats) -> Floats:
    """(..., n, 3): the nearest place to each point along its unit ray from the camera."""
    return rays * ((rays * points) @ _SUM)


def _place(head: Floats, centre: Floats, rays: Floats, weights: Floats) -> Floats:
    """Shift `head`, (n, 3) from `centre`, and turn it a little, to lie nearest to `rays` by least squares."""
    points = head + centre
    moves = _SHIFTS + head @ _TURNS  # (6, n, 3)
    across = moves - _onto(rays, moves)
    weighted, across = (across * weights).reshape(6, -1), across.reshape(6, -1)
    amounts = np.linalg.solve(weighted.dot(across.T), weighted.dot(points.ravel()))
    return points - amounts.dot(moves.reshape(6, -1)).reshape(-1, 3)
