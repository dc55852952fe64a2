"""Finer stages for regions of the face, such as the eyes, on crops of their own."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Points
from facefit.cascade.fits import Fits, Layout, RegionFits
from facefit.cascade.stage import Stage
from facefit.errors import FacefitError
from facefit.geometry.similarity import Similarity
from facefit.geometry.transforms import apply, stack
from facefit.picture import Picture
from facefit.records import put, take

_ROOM = 0.9  # A region may be 1 / this times its usual size before its crop widens.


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
        n_points = len(self.points)
        if not (2 <= n_points <= len(self.mean) and self.mean[:n_points].std() > 0):
            raise FacefitError("a region needs two distinct points or more, and a mean place for each")


class RegionShapes(NamedTuple):
    """The regions' own fits of n faces, before they are blended in.

    points: (n, n_points), in pixels. shares: (n, n_points), how far to trust each; 0 outside the regions.
    regions: as in `Fits`, but with the extra points counted from the picture's origin.
    """

    points: Points
    shares: Floats
    regions: dict[tuple[str, ...], RegionFits]


class Refiner:
    """Fits a model's regions. Those that share a stage go through it together, for all faces at once."""

    def __init__(self, regions: Sequence[Region], n_points: int) -> None:
        alike = groupby(regions, key=_kind)
        self._groups = [_Group(list(group), n_points) for _, group in alike]
        # These put the faces' points, followed by each region's own, back into the order of the face's.
        self._sources = np.arange(n_points)
        self._members = np.zeros((len(regions), n_points), np.float32)
        first = n_points
        for number, region in enumerate(regions):
            self._sources[list(region.points)] = first + np.arange(len(region.points))
            self._members[:, list(region.points)] = np.arange(len(regions))[:, None] == number
            first += len(region.mean)

    def refine(self, picture: Picture, fits: Fits) -> Fits:
        """The faces, with their regions fitted and blended in."""
        return self.blend(fits, self.fit(picture, fits))

    def fit(self, picture: Picture, fits: Fits) -> RegionShapes:
        if not self._groups:
            return RegionShapes(fits.points, np.zeros(fits.points.shape, np.float32), {})
        points, shares, regions = [fits.points], [], {}
        for group in self._groups:
            own = group.fit(picture, fits)
            points.append(own.points)
            shares.append(own.shares)
            regions[group.names] = own.regions
        ordered = np.concatenate(points, axis=1).take(self._sources, axis=1)
        return RegionShapes(ordered, np.concatenate(shares, axis=1).dot(self._members), regions)

    def blend(self, fits: Fits, shapes: RegionShapes) -> Fits:
        """Move each point towards its region's fit, by that fit's share."""
        points = fits.points + shapes.shares * (shapes.points - fits.points)
        regions = dict(shapes.regions)
        for names, (layout, fitted, views, extra, visibility) in shapes.regions.items():
            if extra.size:
                offsets = extra - layout.middles(points)[..., None]
                regions[names] = RegionFits(layout, fitted, views, offsets, visibility)
        return Fits(points, fits.transforms, fits.confidence, fits.visibility, regions)


def _kind(region: Region) -> Hashable:
    """Regions of one kind differ only in where they lie, and in whether they are mirrored."""
    return region.stage, region.mean.tobytes(), len(region.points), region.smallest


class _GroupFits(NamedTuple):
    """points: (n, k * n_points), all of each region's own, in pixels. shares: (n, k)."""

    points: Points
    shares: Floats
    regions: RegionFits


class _Group:
    """k regions that share one stage."""

    def __init__(self, regions: Sequence[Region], n_points: int) -> None:
        self.names = tuple(region.name for region in regions)
        self._layout = Layout(np.array([region.points for region in regions]), n_points)
        self._n_shared = len(regions[0].points)
        self._stage = regions[0].stage
        self._smallest = regions[0].smallest
        self._start = regions[0].mean[None]
        self._usual_radius = float(regions[0].mean[: self._n_shared].std())
        self._mirrored = [region.mirrored for region in regions]
        # Multiplies the regions' x0, y0, x1, ... to take them out of the mirror.
        signs = [(-1 if region.mirrored else 1, 1) * len(region.mean) for region in regions]
        self._unmirror = np.array(signs, np.float32).reshape(1, -1)

    def fit(self, picture: Picture, fits: Fits) -> _GroupFits:
        """Faces that are too small get a share of 0."""
        turns = fits.transforms[:, 0].tolist()
        rows = [row for row, turn in enumerate(turns) if abs(turn) >= self._smallest]
        if 0 < len(rows) == len(turns):
            return self._fit_large(picture, turns, fits.points)
        result = take(self._unfitted, np.zeros(len(turns), np.intp))
        if rows:
            put(result, rows, self._fit_large(picture, [turns[row] for row in rows], fits.points[rows]))
        return result

    def _fit_large(self, picture: Picture, turns: list[complex], points: Points) -> _GroupFits:
        """turns: of the faces' transforms. points: (n, n_points), the faces' own."""
        n_faces = len(points)
        by_region = points.take(self._layout.indices, axis=1).tolist()
        crops = stack(
            region_transform(turn, own, self._usual_radius)
            for turn, regions in zip(turns, by_region, strict=True)
            for own in regions
        )
        views = self._stage.descriptor.look(picture, crops, self._mirrored * n_faces)
        fits = self._stage.fit(views, self._start)
        pairs = fits.shapes.reshape(n_faces, -1).view(np.float32) * self._unmirror
        own_points = apply(crops, pairs.view(np.complex64).reshape(len(crops), -1))

        size = n_faces, len(self.names)
        regions = RegionFits(
            self._layout,
            np.array([True] * n_faces),
            views.grouped(*size),
            own_points.reshape(*size, -1)[..., self._n_shared :],
            fits.visibility.reshape(*size, -1)[..., self._n_shared :],
        )
        return _GroupFits(own_points.reshape(n_faces, -1), fits.confidence.reshape(size), regions)

    @cached_property
    def _unfitted(self) -> _GroupFits:
        """One face's row of the right shapes, with no share and nothing visible."""
        blank = Picture(np.zeros((8, 8), np.uint8))
        row = self._fit_large(blank, [1], np.zeros((1, self._layout.indices.max() + 1), np.complex64))
        row.shares[:] = 0
        row.regions.fitted[:] = False
        row.regions.visibility[:] = 0
        return row


def region_transform(turn: complex, points: Sequence[complex], usual_radius: float) -> Similarity:
    """Where a region's crop belongs: on the middle of its points, and wider if they spread more than usual.

    turn: the face's. points: in pixels. For so few, Python is quicker than NumPy.
    usual_radius: the root mean square distance of the points from their middle, in face sizes.
    """
    middle = sum(points) / len(points)
    radius = math.hypot(*[abs(point - middle) for point in points]) / math.sqrt(len(points))
    widening = max(_ROOM * radius / (usual_radius * abs(turn)), 1.0)
    return Similarity(turn * widening, middle)
