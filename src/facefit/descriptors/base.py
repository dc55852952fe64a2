"""What every descriptor is, and the one sampler."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels, Points
from facefit.errors import FacefitError
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture

NO_SUMMARY = np.zeros(0, np.float32)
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
    def describe(self, crop: Pixels) -> tuple[Floats, Floats]:
        """(side, side) -> the map, (cells, cells, channels), and a summary of the whole crop, (n,)."""

    def normalise(self, features: Floats) -> Floats:
        """Finish the landmarks' samples, (n, n_features). May work in place."""
        return features

    def describe_all(self, crops: Sequence[Pixels]) -> Iterable[tuple[Floats, Floats]]:
        return map(self.describe, crops)

    def cut(self, picture: Picture, frame: Similarity, mirrored: bool = False) -> Pixels:
        """The crop to describe."""
        crop: Any = picture.crop(frame, self.side, self.face)
        return cv2.flip(crop, 1) if mirrored else crop

    def look(self, picture: Picture, frame: Similarity, mirrored: bool = False) -> View:
        crop = self.cut(picture, frame, mirrored)
        return View(self, frame, crop, *self.describe(crop))

    @cached_property
    def offsets(self) -> Points:
        """A landmark's grid, row by row, in cells: (grid * grid,)."""
        line = (np.arange(self.grid) - (self.grid - 1) / 2) * self.spacing
        return (line + 1j * line[:, None]).ravel().astype(np.complex64)


class View(NamedTuple):
    """One face as a descriptor saw it, through `frame`."""

    descriptor: Descriptor
    frame: Similarity
    crop: Pixels
    map: Floats
    summary: Floats

    def sample(self, shapes: Points) -> Floats:
        """I(s): (..., n_points) in face coordinates -> (..., n_points, n_features), bilinearly."""
        scale, grid = _scale_and_grid(self.descriptor, len(self.map))
        places = shapes.reshape(-1, 1) * scale + grid
        return self.descriptor.normalise(sample_map(self.map, places)).reshape(*shapes.shape, -1)


def check_crop(side: int, face: float) -> None:
    if not (8 <= side <= 1024 and 1 <= face <= 1024):
        raise FacefitError("the descriptor's crop is out of range")


@lru_cache(maxsize=64)
def _scale_and_grid(descriptor: Descriptor, cells: int) -> tuple[np.complex64, Points]:
    """Cells to a face's size, and the grid of a landmark at the face's centre."""
    scale = np.complex64(descriptor.face * cells / descriptor.side)
    return scale, descriptor.offsets + (1 + 1j) * (cells - 1) / 2


def sample_map(dense: Floats, places: Points) -> Floats:
    """Read `dense` at `places`, (n, m) in cells -> (n, m * channels). Its edge repeats without end."""
    if len(places) > _MOST_ROWS:
        return np.concatenate([sample_map(dense, half) for half in np.array_split(places, 2)])
    pairs = places.astype(np.complex64, copy=False)[..., None].view(np.float32)
    samples: Any = cv2.remap(dense, pairs, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return samples.reshape(len(places), -1)
