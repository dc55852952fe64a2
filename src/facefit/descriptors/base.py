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

    def normalise(self, features: Floats) -> Floats:
        """Finish the landmarks' samples, (n, n_features). May work in place."""
        return features

    def look(self, picture: Picture, transforms: Transforms, mirrored: Sequence[bool] = ()) -> Views:
        """Cut and describe a crop for each of `transforms`, (..., 2). There must be at least one.

        mirrored: for each crop, in order, whether it is seen in a mirror. By default none is.
        """
        crops = picture.crops(transforms.reshape(-1, 2), self.side, self.face)
        for crop, flipped in zip(crops, mirrored, strict=False):
            if flipped:
                cv2.flip(crop, 1, dst=crop)
        maps, summaries = self.describe(crops)
        faces = transforms.shape[:-1]
        maps = maps.reshape(faces + maps.shape[1:])
        summaries = summaries.reshape(faces + summaries.shape[1:])
        return Views(self, transforms, maps, summaries)

    @cached_property
    def offsets(self) -> Points:
        """A landmark's grid, row by row, in cells: (grid * grid,)."""
        line = (np.arange(self.grid) - (self.grid - 1) / 2) * self.spacing
        return (line + 1j * line[:, None]).ravel().astype(np.complex64)


class Views(NamedTuple):
    """Faces as a descriptor saw them. The leading axes, `...`, are the faces'.

    transforms: (..., 2), from each crop's face coordinates to the picture's pixels.
    maps: (..., cells, cells, channels). summaries: (..., size).
    """

    descriptor: Descriptor
    transforms: Transforms
    maps: Floats
    summaries: Floats

    def sample(self, shapes: Points) -> Floats:
        """I(s): (..., n_points) in face coordinates -> (..., n_points, n_features), bilinearly.

        After the faces' axes, `shapes` may have one more, for several shapes of each face.
        """
        scale, grid = _scale_and_grid(self.descriptor, self.maps.shape[-2])
        places = shapes.reshape(-1, 1) * scale + grid
        features = self.descriptor.normalise(sample_maps(self.maps, places))
        return features.reshape(*shapes.shape, -1)


def no_summaries(n: int) -> Floats:
    """Those of a descriptor that gives only maps."""
    return np.empty((n, 0), np.float32)


def check_crop(side: int, face: float) -> None:
    if not (8 <= side <= 1024 and 1 <= face <= 1024):
        raise FacefitError("the descriptor's crop is out of range")


@lru_cache(maxsize=64)
def _scale_and_grid(descriptor: Descriptor, cells: int) -> tuple[np.complex64, Points]:
    """Cells to a face's size, and the grid of a landmark at the face's centre."""
    scale = np.complex64(descriptor.face * cells / descriptor.side)
    return scale, descriptor.offsets + (1 + 1j) * (cells - 1) / 2


def sample_maps(maps: Floats, places: Points) -> Floats:
    """Read maps, (..., height, width, channels), bilinearly. Their edges repeat without end.

    places: (..., n_columns), in cells. Its rows are shared out evenly among the maps, in order.
    Returns (n_rows, n_columns * channels).
    """
    n_columns, n_channels = places.shape[-1], maps.shape[-1]
    maps = maps.reshape(-1, *maps.shape[-3:])
    pairs = places.astype(np.complex64, copy=False).view(np.float32).reshape(len(maps), -1, n_columns, 2)
    n_rows = pairs.shape[1]
    samples = np.empty((len(maps), n_rows, n_columns, n_channels), maps.dtype)
    for index in range(len(maps)):
        for start in range(0, n_rows, _MOST_ROWS):
            rows = index, slice(start, start + _MOST_ROWS)
            cv2.remap(maps[index], pairs[rows], None, cv2.INTER_LINEAR, samples[rows], cv2.BORDER_REPLICATE)
    return samples.reshape(-1, n_columns * n_channels)
