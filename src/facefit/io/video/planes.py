"""Frames as encoders take them: 8-bit brightness, and two planes of colour at half the size."""

from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels
from facefit.picture import halve

# By FFmpeg's number for a colour space: the shares of red and of blue in brightness.
BT709 = 1
_BT601 = 0.299, 0.114
_SHARES = {BT709: (0.2126, 0.0722), 2: _BT601, 5: _BT601, 6: _BT601}  # 2 is "unspecified".
COLOUR_SPACES = frozenset(_SHARES)


class Placement(NamedTuple):
    """Where a frame lies in a video of another size: it is scaled, and its corner is moved there."""

    scale: float = 1.0
    left: int = 0
    top: int = 0


class Planes(NamedTuple):
    """pixels: (1.5 * height, width), Y, Cb and Cr one after another, in the limited range. Sides are even."""

    pixels: Pixels
    colour_space: int

    @classmethod
    def join(cls, planes: list[Pixels], colour_space: int) -> Planes:
        height, width = planes[0].shape
        joined = cls(np.empty((height * 3 // 2, width), np.uint8), colour_space)
        for target, plane in zip(joined.split(), planes, strict=True):
            target[:] = plane
        return joined

    @classmethod
    def from_rgb(cls, rgb: Pixels, colour_space: int) -> Planes:
        """FFmpeg takes twice as long for this."""
        ycc: Any = cv2.transform(rgb, rgb_to_ycc(colour_space))
        _, blue, red = cv2.split(halve(ycc))
        planes: list[Any] = [cv2.extractChannel(ycc, 0), blue, red]
        return cls.join(planes, colour_space)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.pixels.shape[1], len(self.pixels) * 2 // 3

    def split(self) -> tuple[Pixels, Pixels, Pixels]:
        """Views of Y, Cb and Cr."""
        width, height = self.size
        blue, red = self.pixels[height:].reshape(2, height // 2, width // 2)
        return self.pixels[:height], blue, red


@cache
def rgb_to_ycc(colour_space: int) -> Floats:
    """(3, 4): from R, G, B and 1 to Y, Cb and Cr."""
    red, blue = _SHARES[colour_space]
    luma = np.array([red, 1 - red - blue, blue])
    towards_blue = ((0, 0, 1) - luma) / (2 * (1 - blue))
    towards_red = ((1, 0, 0) - luma) / (2 * (1 - red))
    gains = np.stack([219 * luma, 224 * towards_blue, 224 * towards_red]) / 255
    return np.column_stack([gains, (16, 128, 128)])
