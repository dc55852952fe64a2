"""A picture at each octave, cut into windows."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from facefit.arrays import Pixels
from facefit.picture import Picture, halve

GRID = 16  # The networks' coarsest cells have this side, and so the sides of a window are multiples of it.

# A large level is cut into tiles, which bounds memory. A face lies whole, with its surroundings, in one.
_TILE, _OVERLAP = 1536, 80


class Window(NamedTuple):
    """A part of one level. x_step, y_step: its pixels' sides in the picture's. left, top: in the level."""

    pixels: Pixels
    x_step: float
    y_step: float
    left: int = 0
    top: int = 0

    def part(self, left: int, top: int, right: int, bottom: int) -> Window:
        pixels = self.pixels[top:bottom, left:right]
        return Window(pixels, self.x_step, self.y_step, self.left + left, self.top + top)

    def locate(self, place: complex) -> complex:
        """From its top-left corner to the picture's pixels."""
        return complex(
            (self.left + place.real) * self.x_step - 0.5, (self.top + place.imag) * self.y_step - 0.5
        )


def pyramid(picture: Picture, width: int, height: int, last_side: float) -> Iterator[Window]:
    """The tiles of each level, from `width` by `height` to the first with a side under `last_side`."""
    level = Window(picture.resize(width, height), picture.width / width, picture.height / height)
    while True:
        rows, columns = level.pixels.shape
        for top in range(0, max(rows - _OVERLAP, 1), _TILE):
            for left in range(0, max(columns - _OVERLAP, 1), _TILE):
                tile = level.part(left, top, left + _TILE + _OVERLAP, top + _TILE + _OVERLAP)
                yield tile._replace(pixels=_padded(tile.pixels))
        if min(rows, columns) < last_side:
            return
        level = Window(halve(level.pixels), 2 * level.x_step, 2 * level.y_step)


def _padded(pixels: Pixels) -> Pixels:
    below, beside = (-length % GRID for length in pixels.shape)
    if not (below or beside):
        return pixels
    return np.asarray(cv2.copyMakeBorder(pixels, 0, below, 0, beside, cv2.BORDER_REPLICATE))
