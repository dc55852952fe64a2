"""An image pyramid of a small crop of a face, for optical flow to compare with the next frame's."""

from typing import NamedTuple

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.correlation import correlation
from facefit.tracking.kernels import kernel

FACE = 60.0  # The face's size at the finest level, in pixels.
_SIDE = 88


class Pyramid(NamedTuple):
    """The crop through `frame`, whole, halved and quartered."""

    frame: Similarity
    levels: tuple[Floats, Floats, Floats]

    @classmethod
    def at(cls, picture: Picture, frame: Similarity) -> "Pyramid":
        return cls(frame, _levels(picture.crop(frame, _SIDE, FACE)))

    def contrast(self) -> float:
        """The standard deviation of the face's grey levels, with the noise averaged out."""
        return float(cv2.meanStdDev(self.levels[2][5:-5, 5:-5])[1].item())

    def correlation(self, other: "Pyramid", halves: bool = False) -> float:
        """That of the two faces at half size, which noise and dimming hardly lower."""
        return correlation(self.levels[1][8:-8, 8:-8].copy(), other.levels[1][5:-5, 5:-5].copy(), halves)

    def relocate(self, picture: Picture) -> Similarity:
        """The frame in `picture`, up to a face's size away, whose crop looks most like this one."""
        face, reach = self.levels[2][3:-3, 3:-3], round(FACE / 4)
        wide = _levels(picture.crop(self.frame, 2 * (len(face) + 2 * reach), FACE / 2))[1]
        x, y = cv2.minMaxLoc(cv2.matchTemplate(wide, face, cv2.TM_CCOEFF_NORMED))[3]
        return self.frame.after(Similarity(1, complex(x - reach, y - reach) * 4 / FACE))


@kernel
def _levels(crop: Pixels) -> tuple[Floats, Floats, Floats]:
    fine = _smooth(crop)
    middle = _halve(fine)
    return fine, middle, _halve(middle)


@kernel
def _smooth(crop: Pixels) -> Floats:
    """Blur by 1, 2, 1 each way."""
    height, width = crop.shape
    smooth, line = np.empty((height, width), np.float32), np.empty(width + 2, np.float32)
    for y in range(height):
        above, here, below, out = crop[max(y - 1, 0)], crop[y], crop[min(y + 1, height - 1)], smooth[y]
        for x in range(width):
            line[x + 1] = np.float32(above[x]) + np.float32(2) * np.float32(here[x]) + np.float32(below[x])
        line[0], line[width + 1] = line[1], line[width]
        for x in range(width):
            out[x] = (line[x] + np.float32(2) * line[x + 1] + line[x + 2]) * np.float32(1 / 16)
    return smooth


@kernel
def _halve(level: Floats) -> Floats:
    half = np.empty((level.shape[0] // 2, level.shape[1] // 2), np.float32)
    for y in range(len(half)):
        upper, lower, out = level[2 * y], level[2 * y + 1], half[y]
        for x in range(len(out)):
            out[x] = (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]) * np.float32(0.25)
    return half
