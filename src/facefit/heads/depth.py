"""The points in three dimensions."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from facefit.arrays import Floats, Points, expect_shape, to_pairs
from facefit.geometry.pose import facing, rotation_of
from facefit.heads.base import Subject

N_ANGLE_TERMS = 7
_MOBILE_WEIGHT = 0.3  # In placing the head. Lips that counted in full would bring a smile nearer.
# In millimetres. A face that a guessed lens puts nearer than this has more often been cropped or zoomed in
# on, and undoing a perspective that it never had would bend it.
NEAREST = 600.0
_TO_COMPLEX = np.array([1, 1j, 0])


class Sight(NamedTuple):
    """A face, as a camera would see it that turned to look at it.

    axes: (3, 3), that camera's, as columns. rotation: (3, 3), from the head's axes to those.
    distance: the pose's. points: (n_points,), in millimetres on a plane at that distance.
    """

    axes: Floats
    rotation: Floats
    distance: float
    points: Points

    @classmethod
    def of(cls, subject: Subject) -> Sight:
        place, camera = subject.measured["pose"][:3], subject.camera
        axes, distance = facing(*place), math.hypot(*place)
        rays = to_pairs(subject.face.points - camera.middle).dot(axes[:2]) + camera.focal * axes[2]
        points = rays.dot(_TO_COMPLEX) * distance / rays[:, 2]
        return cls(axes, rotation_of(*subject.measured["view"]), distance, points)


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
        sight = Sight.of(subject)
        head = self.mean + self.inputs(sight).dot(self.weights).reshape(-1, 3)
        head = subject.recall(_Proportions).steady(head, self._mobility)
        return {"points3d": self._place(head, sight, NEAREST if subject.camera.guessed else 0.0)}

    def inputs(self, sight: Sight) -> Floats:
        """How far the points lie from the mean head's, along its axes; and the side from which it is seen.

        They leave out perspective, as the lens is seldom known.
        """
        across, (x, y, z) = sight.rotation[:2], sight.rotation[2].tolist()
        offsets = (to_pairs(sight.points) - self.mean.dot(across.T)).dot(across)
        return np.concatenate([offsets.ravel(), (x, x * y, x * z, y, z, x * x, 1)], dtype=np.float32)

    def _place(self, head: Floats, sight: Sight, nearest: float) -> Floats:
        """Move `head` to where its image best matches the face's, and give its inner points the face's own.

        nearest: its perspective is at most that of this distance.
        """
        turned, middle = head.dot(sight.rotation.T), complex(self._anchors.dot(sight.points))
        depths = turned[:, 2]
        depths -= self._anchors.dot(depths)
        image = turned.dot(_TO_COMPLEX) / (1 + depths / max(sight.distance, nearest))
        image -= self._anchors.dot(image)
        weighted = self._anchors * image
        turn = complex(np.vdot(weighted, sight.points) / np.vdot(weighted, image))
        distance = sight.distance / abs(turn)
        image = np.where(self._inner, sight.points, turn * image + middle)
        turned[:, :2] = to_pairs(image * ((1 + depths / max(distance, nearest)) / abs(turn)))
        depths += distance
        return turned.dot(sight.axes.T)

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
