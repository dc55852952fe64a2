"""A picture at each octave, with all the levels laid out in one image."""

from typing import NamedTuple

import cv2
import numpy as np

from facefit.arrays import Pixels
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture, halve

GRID = 16  # The side of the networks' coarsest cells. Each level is padded to whole cells.


class Level(NamedTuple):
    """The box of the pyramid's image that a level fills, and its pixels' sides in the picture's pixels."""

    left: int
    top: int
    right: int
    bottom: int
    x_step: float
    y_step: float


class Pyramid:
    """image: the first level, and to its right the others, one below another.

    width, height: of the first level. The last is the first with a side under `last_side`.
    """

    def __init__(self, picture: Picture, width: int, height: int, last_side: float) -> None:
        greys = [picture.resize(width, height)]
        while min(greys[-1].shape) >= last_side:
            greys.append(halve(greys[-1]))

        self.levels: list[Level] = []
        left = top = 0
        for octave, grey in enumerate(greys):
            right = left + _whole_cells(grey.shape[1])
            bottom = top + _whole_cells(grey.shape[0])
            steps = 2**octave * picture.width / width, 2**octave * picture.height / height
            self.levels.append(Level(left, top, right, bottom, *steps))
            left, top = (right, 0) if octave == 0 else (left, bottom)

        n_rows = max(level.bottom for level in self.levels)
        n_columns = max(level.right for level in self.levels)
        self.image: Pixels = np.zeros((n_rows, n_columns), np.uint8)
        for level, grey in zip(self.levels, greys, strict=True):
            place = self.image[level.top : level.bottom, level.left : level.right]
            below, beside = place.shape[0] - grey.shape[0], place.shape[1] - grey.shape[1]
            cv2.copyMakeBorder(grey, 0, below, 0, beside, cv2.BORDER_REPLICATE, place)

    def locate(self, turn: complex, centre: complex) -> Similarity | None:
        """A face's transform in the picture, given that in `image`, or None if it lies in no level.

        centre: counted from the image's corner, and not from the centre of its first pixel.
        """
        for left, top, right, bottom, x_step, y_step in self.levels:
            if left <= centre.real < right and top <= centre.imag < bottom:
                x = (centre.real - left) * x_step - 0.5
                y = (centre.imag - top) * y_step - 0.5
                return Similarity(turn * x_step, complex(x, y))
        return None


def _whole_cells(length: int) -> int:
    return length + -length % GRID
