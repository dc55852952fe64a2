"""A finer stage for one region of the face, such as an eye, on a crop of its own."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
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
    def of(cls, fit: Fit) -> FittedFace:
        return cls(fit.points[0], fit.frame, *fit.confidence_and_visibility(), fit.view)

    def moved(self, move: Similarity) -> FittedFace:
        """The same face, not yet refined, in the picture that `move` leads to."""
        view = self.view._replace(frame=move.after(self.view.frame))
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

    def frame(self, face: Similarity, points: Sequence[complex]) -> Similarity:
        """Where its crop belongs. face, points: the whole face's frame, and its points in pixels."""
        return region_frame(self._usual_radius, face, [points[index] for index in self.points])

    def fit(self, view: View) -> RegionShape:
        shapes, before = self.stage.run(view, self.mean[None])
        (turn, shift), shape = view.frame, shapes[0]
        own = [-point.conjugate() for point in shape.tolist()] if self.mirrored else shape.tolist()
        points = [turn * point + shift for point in own]
        return RegionShape(self, view, points, *self.stage.confidence_and_visibility(view, shape, before[0]))

    @cached_property
    def indices(self) -> NDArray[np.intp]:
        return np.array(self.points)

    @cached_property
    def _usual_radius(self) -> float:
        return radius(self.mean[: len(self.points)].tolist())


class RegionShape(NamedTuple):
    """A region's own fit. points: in pixels. share: its confidence."""

    region: Region
    view: View
    points: list[complex]
    share: float
    visibility: Floats


# Where a region's points end up, given its own fit, where they were, and the face's turn.
Blend = Callable[[RegionShape, list[complex], complex], list[complex]]


def fit_regions(face: FittedFace, regions: Sequence[Region], picture: Picture) -> list[RegionShape]:
    """Fit each of `regions` that is large enough.

    All are cut, then all described, and then all fitted, because a network pushes other code out of the
    processor's cache.
    """
    size, points = face.frame.size, face.points.tolist()
    regions = [region for region in regions if size >= region.smallest]
    frames = [region.frame(face.frame, points) for region in regions]
    descriptors = [region.stage.descriptor for region in regions]
    crops = [
        descriptor.cut(picture, frame, region.mirrored)
        for descriptor, frame, region in zip(descriptors, frames, regions, strict=True)
    ]
    described: list[tuple[Floats, Floats]] = []
    for descriptor, group in groupby(descriptors):
        described += descriptor.describe_all(crops[len(described) : len(described) + len(list(group))])
    return [
        region.fit(View(region.stage.descriptor, frame, crop, *outputs))
        for region, frame, crop, outputs in zip(regions, frames, crops, described, strict=True)
    ]


def by_share(shape: RegionShape, rough: list[complex], turn: complex) -> list[complex]:
    return [old + shape.share * (new - old) for old, new in zip(rough, shape.points, strict=False)]


def merge(face: FittedFace, shapes: Sequence[RegionShape], blend: Blend = by_share) -> FittedFace:
    """The face, with its regions' own fits blended in."""
    points, fits = face.points.tolist(), {}
    for shape in shapes:
        region, n = shape.region, len(shape.region.points)
        refined = blend(shape, [points[index] for index in region.points], face.frame.turn)
        for index, point in zip(region.points, refined, strict=True):
            points[index] = point
        centre = sum(refined) / n
        extra = np.array([point - centre for point in shape.points[n:]], np.complex64)
        fits[region.name] = RegionFit(shape.view, region.indices, extra, shape.visibility[n:])
    return FittedFace(np.array(points, np.complex64), *face[1:5], fits)


def refine(face: FittedFace, regions: Sequence[Region], picture: Picture) -> FittedFace:
    return merge(face, fit_regions(face, regions, picture)) if regions else face


def region_frame(usual_radius: float, face: Similarity, points: Sequence[complex]) -> Similarity:
    """The face's frame, moved to the middle of `points`, and widened if they spread more than is usual."""
    widening = max(1.0, _ROOM * radius(points) / (usual_radius * face.size))
    return Similarity(face.turn * widening, sum(points) / len(points))


def middle(points: Points) -> complex:
    return sum(points.tolist()) / len(points)  # For so few, Python is quicker than NumPy.


def radius(points: Sequence[complex]) -> float:
    """The root mean square distance of `points` from their middle."""
    centre = sum(points) / len(points)
    return math.hypot(*[abs(point - centre) for point in points]) / math.sqrt(len(points))
