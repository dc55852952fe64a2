"""What every descriptor is, and the one sampler."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels, Points
from facefit.errors import FacefitError
from facefit.geometry.transforms import Transforms
from facefit.picture import Picture

_MOST_ROWS = 32_000  # OpenCV's remap counts rows and columns in 16 bits.


@dataclass(frozen=True, eq=False)
class Descriptor(ABC):
    """Turns a crop into a dense map, which is sampled on a small grid around each landmark.

    side: the crop's side, in pixels.
    face: the face's size in the crop, in pixels.
    grid: the samples along each side of a landmark's grid.
    spacing: the distance between those samples, in the map's cells.
    """

    side: int
    face: float
    grid: int
    spacing: float

    def __post_init__(self) -> None:
        check_crop(self.side, self.face)
        if not 1 <= self.grid <= 32:
            raise FacefitError("the descriptor's grid is out of range")

    @abstractmethod
    def describe(self, crops: Pixels) -> tuple[Floats, Floats]:
        """(n, side, side) -> maps, (n, cells, cells, channels), and a summary of each crop, (n, size).

        It may change the crops.
        """

    def sample(self, maps: Floats, shapes: Points) -> Floats:
        """The features of each of `shapes`' points, (n_points_in_all, n_features). See `Views.sample`."""
        scale, grid = scale_and_grid(self, maps.shape[-2])
        return sample_maps(maps, (shapes * scale).reshape(-1, 1) + grid)

    def look(self, picture: Picture, transforms: Transforms, mirrored: Sequence[bool] = ()) -> Views:
        """Cut and describe a crop for each of `transforms`, (n, 2). There must be at least one.

        mirrored: for each crop, whether it is seen in a mirror. By default none is.
        """
        crops = picture.crops(transforms, self.side, self.face)
        for index, flipped in enumerate(mirrored):
            if flipped:
                cv2.flip(crops[index], 1, crops[index])
        return Views(self, transforms, *self.describe(crops))

    @cached_property
    def offsets(self) -> Points:
        """A landmark's grid, row by row, in cells: (grid * grid,)."""
        line = (np.arange(self.grid) - (self.grid - 1) / 2) * self.spacing
        return (line + 1j * line[:, None]).ravel().astype(np.complex64)


class Views(NamedTuple):
    """Faces as a descriptor saw them. The leading axes, `...`, are n faces, or n faces by k regions.

    transforms: (..., 2), from each crop's face coordinates to the picture's pixels.
    maps: (..., cells, cells, channels). summaries: (..., size).
    """

    descriptor: Descriptor
    transforms: Transforms
    maps: Floats
    summaries: Floats

    def grouped(self, n_faces: int, n_regions: int) -> Views:
        """The same views, with their one leading axis split in two."""
        size = n_faces, n_regions
        maps = self.maps.reshape(size + self.maps.shape[1:])
        summaries = self.summaries.reshape(size + self.summaries.shape[1:])
        return Views(self.descriptor, self.transforms.reshape(*size, 2), maps, summaries)

    def sample(self, shapes: Points) -> Floats:
        """I(s): (..., n_points) in face coordinates -> (..., n_points, n_features), bilinearly.

        The shapes are shared out evenly among the maps, in order, so each face may have several.
        """
        return self.descriptor.sample(self.maps, shapes).reshape(*shapes.shape, -1)


def no_summaries(n: int) -> Floats:
    """Those of a descriptor that gives only maps."""
    return np.empty((n, 0), np.float32)


def check_crop(side: int, face: float) -> None:
    if not (8 <= side <= 1024 and 1 <= face <= 1024):
        raise FacefitError("the descriptor's crop is out of range")


@lru_cache(maxsize=64)
def scale_and_grid(descriptor: Descriptor, cells: int) -> tuple[float, Points]:
    """Cells to a face's size, and the grid of a landmark at the face's centre."""
    scale = descriptor.face * cells / descriptor.side
    return scale, descriptor.offsets + (1 + 1j) * (cells - 1) / 2


def sample_maps(maps: Floats, places: Points) -> Floats:
    """Read maps, (..., height, width, channels), bilinearly. Their edges repeat without end.

    places: (..., n_columns) of complex64, in cells. Its rows are shared out evenly among the maps, in order.
    Returns (n_rows, n_columns * channels).
    """
    height, width, n_channels = maps.shape[-3:]
    maps = maps.reshape(-1, height, width, n_channels)
    n_columns = places.shape[-1]
    pairs = places.view(np.float32).reshape(-1, n_columns, 2)
    samples = np.empty((len(pairs), n_columns, n_channels), maps.dtype)
    n_rows = len(pairs) // len(maps)
    for index in range(len(maps)):
        end = (index + 1) * n_rows
        for start in range(end - n_rows, end, _MOST_ROWS):
            rows = slice(start, min(start + _MOST_ROWS, end))
            cv2.remap(maps[index], pairs[rows], None, cv2.INTER_LINEAR, samples[rows], cv2.BORDER_REPLICATE)
    return samples.reshape(len(pairs), -1)
