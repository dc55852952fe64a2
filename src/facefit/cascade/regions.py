"""Finer stages for regions of the face, such as the eyes, on crops of their own."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from facefit.arrays import Points
from facefit.cascade.fits import Fits, Layout, RegionFits
from facefit.cascade.region_loops import PLAIN_LOOPS, Loops
from facefit.cascade.region_weights import stage_weights
from facefit.cascade.stage import Stage
from facefit.errors import FacefitError
from facefit.geometry.transforms import Transforms
from facefit.picture import Picture
from facefit.records import put, take


@dataclass(frozen=True, eq=False)
class Region:
    """A stage that fits some of the face's points anew. Its confidence is its share in their final places.

    points: the face's points that it fits, in the order of `mean`.
    stage: has a guess. Its steps are linear, and its confidence is read from its summary.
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
        n_points = len(self.points)
        if not (2 <= n_points <= len(self.mean) and self.mean[:n_points].std() > 0):
            raise FacefitError("a region needs two distinct points or more, and a mean place for each")


class Refiner:
    """Fits a model's regions. Those of one kind go through their network together, for all faces at once."""

    def __init__(self, regions: Sequence[Region], n_points: int, loops: Loops = PLAIN_LOOPS) -> None:
        self._groups = [_Group(list(group), n_points, loops) for _, group in groupby(regions, key=_kind)]

    def refine(self, picture: Picture, fits: Fits, gain: float = 1.0) -> Fits:
        """The faces, with their regions fitted and blended in. gain: multiplies the regions' shares."""
        if not self._groups:
            return fits
        points = fits.points.copy()
        regions = {
            group.names: group.refine(picture, points, fits.transforms, gain) for group in self._groups
        }
        return Fits(points, fits.transforms, fits.confidence, fits.visibility, regions)


def _kind(region: Region) -> Hashable:
    """Regions of one kind differ only in where they lie, and in whether they are mirrored."""
    return region.stage, region.mean.tobytes(), len(region.points), region.smallest


class _Group:
    """k regions of one kind."""

    def __init__(self, regions: Sequence[Region], n_points: int, loops: Loops) -> None:
        first = regions[0]
        self.names = tuple(region.name for region in regions)
        self._loops = loops
        self._layout = Layout(np.array([region.points for region in regions]), n_points)
        self._mirrored = np.array([region.mirrored for region in regions])
        self._descriptor = first.stage.descriptor
        self._smallest = first.smallest
        self._usual_radius = float(first.mean[: len(first.points)].std())
        self._n_extra = len(first.mean) - len(first.points)
        self._weights = stage_weights(first.stage, len(first.mean))
        self._n_points = n_points

    def refine(self, picture: Picture, points: Points, transforms: Transforms, gain: float) -> RegionFits:
        """Move the `points`, (n, n_points), of the faces that are large enough."""
        rows = [row for row, (turn, _) in enumerate(transforms.tolist()) if abs(turn) >= self._smallest]
        if 0 < len(rows) == len(points):
            return self._refine_all(picture, points, transforms, gain)
        fits = take(self._unfitted, np.zeros(len(points), np.intp))
        if rows:
            large = points[rows]
            put(fits, rows, self._refine_all(picture, large, transforms[rows], gain))
            points[rows] = large
        return fits

    def _refine_all(
        self, picture: Picture, points: Points, transforms: Transforms, gain: float
    ) -> RegionFits:
        n_faces, n_regions = len(points), len(self.names)
        indices = self._layout.indices
        crops = np.empty((n_faces * n_regions, 2), np.complex64)
        self._loops.place_crops(points, transforms, indices, self._usual_radius, crops)
        views = self._descriptor.look(picture, crops, self._mirrored.tolist() * n_faces)
        extra = np.empty((n_faces, n_regions, self._n_extra), np.complex64)
        visibility = np.empty(extra.shape, np.float32)
        self._loops.fit_crops(
            self._weights,
            views.maps,
            views.summaries,
            views.transforms,
            indices,
            self._mirrored,
            gain,
            points,
            extra,
            visibility,
        )
        fitted = np.array([True] * n_faces)
        return RegionFits(self._layout, fitted, views.grouped(n_faces, n_regions), extra, visibility)

    @cached_property
    def _unfitted(self) -> RegionFits:
        """One face's row of the right shapes, with nothing visible."""
        blank = Picture(np.zeros((8, 8), np.uint8))
        points = np.zeros((1, self._n_points), np.complex64)
        row = self._refine_all(blank, points, np.ones((1, 2), np.complex64), 1.0)
        row.fitted[:] = False
        row.visibility[:] = 0
        return row
