"""Finer stages for regions of the face, such as the eyes, on crops of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Points
from facefit.cascade.fits import Fits, Layout, RegionFits
from facefit.cascade.stage import Stage
from facefit.errors import FacefitError
from facefit.geometry.transforms import IDENTITY, Transforms, apply, sizes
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
        alike = groupby(regions, key=lambda region: (region.stage, len(region.points), region.smallest))
        self._groups = [_Group(list(group), n_points) for _, group in alike]

    def refine(self, picture: Picture, fits: Fits) -> Fits:
        """The faces, with their regions fitted and blended in."""
        return self.blend(fits, self.fit(picture, fits)) if self._groups else fits

    def fit(self, picture: Picture, fits: Fits) -> RegionShapes:
        shapes = RegionShapes(fits.points.copy(), np.zeros(fits.points.shape, np.float32), {})
        for group in self._groups:
            points, shares, regions = group.fit(picture, fits)
            shapes.points[:, group.indices] = points
            shapes.shares[:, group.indices] = shares[..., None]
            shapes.regions[group.names] = regions
        return shapes

    def blend(self, fits: Fits, shapes: RegionShapes) -> Fits:
        """Move each point towards its region's fit, by that fit's share."""
        points = fits.points + shapes.shares * (shapes.points - fits.points)
        regions = dict(shapes.regions)
        for names, (layout, fitted, views, extra, visibility) in shapes.regions.items():
            if extra.size:
                offsets = extra - layout.middles(points)[..., None]
                regions[names] = RegionFits(layout, fitted, views, offsets, visibility)
        return Fits(points, fits.transforms, fits.confidence, fits.visibility, regions)


class _GroupFits(NamedTuple):
    """points: (n, k, n_points), of the face's that each region fits. shares: (n, k)."""

    points: Points
    shares: Floats
    regions: RegionFits


class _Group:
    """k regions that share one stage. indices: (k, n_points), the face's points that each one fits."""

    def __init__(self, regions: Sequence[Region], n_points: int) -> None:
        self.names = tuple(region.name for region in regions)
        self.indices = np.array([region.points for region in regions])
        self._n_points = self.indices.shape[1]
        self._layout = Layout(self.indices, n_points)
        self._stage = regions[0].stage
        self._smallest = regions[0].smallest
        self._starts = np.array([region.mean[None] for region in regions])
        self._mirrored = [region.mirrored for region in regions]
        self._usual_radii = self._starts[:, 0, : self._n_points].std(axis=1)
        # Multiplies a shape's x0, y0, x1, ... to take it out of the mirror.
        signs = np.array([(-1 if region.mirrored else 1, 1) for region in regions], np.float32)
        self._unmirror = np.tile(signs, self._starts.shape[-1])

    def fit(self, picture: Picture, fits: Fits) -> _GroupFits:
        """Faces that are too small get a share of 0."""
        points = fits.points.take(self.indices, axis=1)
        (rows,) = np.nonzero(sizes(fits.transforms) >= self._smallest)
        if 0 < len(rows) == len(points):
            return self._fit_large(picture, fits.transforms, points)
        result = take(self._unfitted, np.zeros(len(points), np.intp))
        if len(rows):
            put(result, rows, self._fit_large(picture, fits.transforms[rows], points[rows]))
        return result

    def _fit_large(self, picture: Picture, transforms: Transforms, points: Points) -> _GroupFits:
        crops = region_transforms(transforms[:, :1], points, self._usual_radii)
        views = self._stage.descriptor.look(picture, crops, self._mirrored * len(points))
        fits = self._stage.fit(views, self._starts)
        shapes = fits.shapes[:, :, 0].view(np.float32) * self._unmirror
        fitted = apply(crops, shapes.view(np.complex64))
        shared = slice(self._n_points)
        extra = slice(self._n_points, None)
        regions = RegionFits(
            self._layout, np.ones(len(points), bool), views, fitted[..., extra], fits.visibility[..., extra]
        )
        return _GroupFits(fitted[..., shared], fits.confidence, regions)

    @cached_property
    def _unfitted(self) -> _GroupFits:
        """One face's row of the right shapes, with no share and nothing visible."""
        blank = Picture(np.zeros((8, 8), np.uint8))
        row = self._fit_large(blank, IDENTITY[None], self._starts[None, :, 0, : self._n_points])
        row.shares[:] = 0
        row.regions.fitted[:] = False
        row.regions.visibility[:] = 0
        return row


def region_transforms(turns: Points, points: Points, usual_radii: Floats) -> Transforms:
    """Where regions' crops belong: on the middle of their points, and wider if those spread more than usual.

    turns: (...), of the faces. points: (..., n_points), in pixels.
    usual_radii: (...), the root mean square distance of a region's points from their middle, in face sizes.
    """
    n_points = points.shape[-1]
    middles = np.add.reduce(points, axis=-1) / n_points
    offsets = (points - middles[..., None]).view(points.real.dtype)
    radii = np.sqrt(np.vecdot(offsets, offsets) / n_points)
    widening = np.maximum(_ROOM * radii / (usual_radii * np.abs(turns)), 1)
    transforms = np.empty((*middles.shape, 2), np.complex64)
    transforms[..., 0] = turns * widening
    transforms[..., 1] = middles
    return transforms
