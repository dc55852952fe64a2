"""Fitted faces, as arrays with the face as the first axis."""

from typing import NamedTuple

import numpy as np

from facefit.arrays import Bools, Floats, Integers, Points
from facefit.descriptors.base import Views
from facefit.geometry.transforms import Transforms


class Layout:
    """Which of a face's points lie in each of k regions. indices: (k, n_region_points)."""

    def __init__(self, indices: Integers, n_points: int) -> None:
        self.indices = indices
        self._averaging = np.zeros((n_points, len(indices)), np.float32)
        for region, points in enumerate(indices):
            self._averaging[points, region] = 1 / len(points)
        self._complex_averaging = self._averaging.astype(np.complex64)

    def means(self, values: Floats) -> Floats:
        """(n, n_points) -> each region's mean, (n, k)."""
        return values.dot(self._averaging)

    def middles(self, points: Points) -> Points:
        """The same for points."""
        return points.dot(self._complex_averaging)


class RegionFits(NamedTuple):
    """What the k regions that share one stage, such as both eyes, showed in each of n faces.

    fitted: (n,). Where a face is too small for these regions, the other fields mean nothing.
    views: (n, k).
    extra: (n, k, m), the points that only the regions have, such as an iris's edges. They are in pixels,
        counted from the middle of the face's points in that region.
    visibility: (n, k, m), of those.
    """

    layout: Layout
    fitted: Bools
    views: Views
    extra: Points
    visibility: Floats


Regions = dict[tuple[str, ...], RegionFits]


class Fits(NamedTuple):
    """A record of n faces.

    points: (n, n_points), in pixels.
    transforms: (n, 2), from each face's own coordinates to pixels.
    confidence: (n,). visibility: (n, n_points).
    regions: by the names of the regions that share a stage. It is empty until the fits are refined.
    """

    points: Points
    transforms: Transforms
    confidence: Floats
    visibility: Floats
    regions: Regions

    @classmethod
    def empty(cls, n_points: int) -> Fits:
        points = np.zeros((0, n_points), np.complex64)
        visibility = np.zeros((0, n_points), np.float32)
        return cls(points, np.zeros((0, 2), np.complex64), np.zeros(0, np.float32), visibility, {})
