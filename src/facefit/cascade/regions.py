"""A finer stage for one region of the face, such as an eye, on a crop of its own."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facefit.arrays import Floats, Points
from facefit.cascade.fitting import Fit, Stage
from facefit.descriptors.base import View
from facefit.errors import FacefitError
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture

_ROOM = 0.9  # A region may be 1 / this times its usual size before its crop widens.


class RegionFit(NamedTuple):
    """What a region's stage saw.

    extra: the points that only it fits, such as an iris's edges, in pixels from the middle of the face's.
    visibility: of those.
    """

    view: View
    indices: NDArray[np.intp]
    extra: Points
    visibility: Floats


class FittedFace(NamedTuple):
    """points: (n_points,) in pixels. visibility: (n_points,). regions: by name, those that were refined."""

    points: Points
    frame: Similarity
    confidence: float
    visibility: Floats
    view: View
    regions: Mapping[str, RegionFit] = {}

    @classmethod
    def of(cls, fit: Fit) -> "FittedFace":
        return cls(fit.points[0], fit.frame, *fit.judge(), fit.view)

    def moved(self, move: Similarity) -> "FittedFace":
        """The same face, not yet refined, in the picture that `move` leads to."""
        view = replace(self.view, frame=move.after(self.view.frame))
        return self._replace(points=move(self.points), frame=move.after(self.frame), view=view)


@dataclass(frozen=True, eq=False)
class Region:
    """A stage that fits some of the face's points anew. Its confidence is its share in their final places.

    points: the face's points that it fits, in the order of `mean`.
    mean: its mean shape, in face sizes from the middle of those. Any further points are its own.
    mirrored: the stage sees the crop in a mirror, so that one serves both sides of the face.
    smallest: the size of the smallest face that it can add to, in pixels.
    """

    name: str
    points: tuple[int, ...]
    mean: Points
    stage: Stage
    mirrored: bool = False
    smallest: float = 0.0

    def __post_init__(self) -> None:
        if not (2 <= len(self.points) <= len(self.mean) and self._usual_radius > 0):
            raise FacefitError("a region needs two distinct points or more, and a mean place for each")

    def fit(self, picture: Picture, face: Similarity, rough: Points) -> tuple[View, Points, float, Floats]:
        """The stage's view, its shape in pixels, that shape's share, and its points' visibility.

        face, rough: the whole face's frame, and where its fit put the region's points.
        """
        frame = region_frame(self._usual_radius, face, rough)
        view = self.stage.descriptor.look(picture, frame, self.mirrored)
        (shape,), (before,) = self.stage.run(view, self.mean[None])
        return view, frame(-shape.conj() if self.mirrored else shape), *self.stage.judge(view, shape, before)

    def refine(self, picture: Picture, face: Similarity, points: Points) -> RegionFit:
        """Move the region's part of `points`, (n_points,) in pixels, in place."""
        indices, n = self._indices, len(self.points)
        rough = points[indices]
        view, own, share, visibility = self.fit(picture, face, rough)
        points[indices] = rough = rough + share * (own[:n] - rough)
        return RegionFit(view, indices, own[n:] - middle(rough), visibility[n:])

    @cached_property
    def _indices(self) -> NDArray[np.intp]:
        return np.array(self.points)

    @cached_property
    def _usual_radius(self) -> float:
        return radius(self.mean[: len(self.points)])


def refine(face: FittedFace, regions: Sequence[Region], picture: Picture) -> FittedFace:
    """The face, with each of `regions` fitted that is large enough."""
    points, size = face.points.copy(), face.frame.size
    fits = {
        region.name: region.refine(picture, face.frame, points)
        for region in regions
        if size >= region.smallest
    }
    return face._replace(points=points, regions=fits)


def region_frame(usual_radius: float, face: Similarity, points: Points) -> Similarity:
    """The face's frame, moved to the middle of `points`, and widened if they spread more than is usual."""
    return Similarity(
        face.turn * max(1.0, _ROOM * radius(points) / (usual_radius * face.size)), middle(points)
    )


def middle(points: Points) -> complex:
    return sum(points.tolist()) / len(points)  # For so few, Python is quicker than NumPy.


def radius(points: Points) -> float:
    """The root mean square distance of `points` from their middle."""
    centre = middle(points)
    return math.hypot(*[abs(point - centre) for point in points.tolist()]) / math.sqrt(len(points))
