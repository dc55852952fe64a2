"""The points in three dimensions."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from facefit.arrays import Floats, Points, expect_shape, to_pairs
from facefit.geometry.pose import facing, rotation_of
from facefit.heads.base import Subjects

N_ANGLE_TERMS = 7
_MOBILE_WEIGHT = 0.3  # In placing the head. Lips that counted in full would bring a smile nearer.


class Sights(NamedTuple):
    """n faces, each as a camera would see it that turned to look at it.

    axes: (n, 3, 3), that camera's, as columns. rotations: (n, 3, 3), from the head's axes to those.
    distances: (n, 1), the pose's. points: (n, n_points), in millimetres on a plane at that distance.
    """

    axes: Floats
    rotations: Floats
    distances: Floats
    points: Points

    @classmethod
    def of(cls, subjects: Subjects) -> Sights:
        camera = subjects.camera
        places = subjects.measured["pose"][:, :3].tolist()
        axes = np.array([facing(*place) for place in places])
        rotations = np.array([rotation_of(*angles) for angles in subjects.measured["view"].tolist()])
        distances = np.array([[math.hypot(*place)] for place in places])
        rays = to_pairs(subjects.fits.points - camera.middle) @ axes[:, :2] + camera.focal * axes[:, 2:]
        return cls(axes, rotations, distances, _flat(rays) * (distances / rays[..., 2]))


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

    def __call__(self, subjects: Subjects) -> dict[str, Floats]:
        sights = Sights.of(subjects)
        heads = self.mean + np.vecmat(self.inputs(sights), self.weights).reshape(-1, *self.mean.shape)
        for row, distance in enumerate(sights.distances[:, 0].tolist()):
            if math.isfinite(distance):
                heads[row] = subjects.recall(_Proportions, row).steady(heads[row], self._mobility)
        return {"points3d": self._place(heads, sights)}

    def inputs(self, sights: Sights) -> Floats:
        """For each face: its points' offsets from the mean head's, and the side from which it is seen.

        They leave out perspective, as the lens is seldom known.
        """
        across = sights.rotations[:, :2]
        offsets = (to_pairs(sights.points) - self.mean @ across.mT) @ across
        sides = [(x, x * y, x * z, y, z, x * x, 1) for x, y, z in sights.rotations[:, 2].tolist()]
        return np.concatenate([offsets.reshape(len(sides), -1), sides], axis=1, dtype=np.float32)

    def _place(self, heads: Floats, sights: Sights) -> Floats:
        """Move each head to where its image best matches the face's. Its inner points match exactly."""
        turned = heads @ sights.rotations.mT
        depths = turned[..., 2] - turned[..., 2].dot(self._anchors)[:, None]
        images = _flat(turned) / (1 + depths / sights.distances)
        images -= images.dot(self._anchors)[:, None]
        weighted = self._anchors * images
        with np.errstate(invalid="ignore"):  # A face without a pose gets NaN.
            turns = (np.vecdot(weighted, sights.points) / np.vecdot(weighted, images))[:, None]
        scales = np.abs(turns)
        distances = sights.distances / scales
        middles = sights.points.dot(self._anchors)[:, None]
        images = np.where(self._inner, sights.points, turns * images + middles)
        turned[..., :2] = to_pairs(images * ((1 + depths / distances) / scales))
        turned[..., 2] = depths + distances
        return turned @ sights.axes.mT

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


def _flat(points: Floats) -> Points:
    """(..., 3) -> x + iy."""
    return points[..., :2].view(np.complex128)[..., 0]
