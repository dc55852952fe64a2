"""A small band-passed crop of a face, and the patches that are read from it."""

from typing import Any

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels, Points
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture, halve
from facefit.tracking.kernels import kernel

# A patch's side in pixels: one row fills a vector register. `Settings.face` sets how much of a face that is.
PATCH = 8
AREA = PATCH * PATCH
_ROUNDING = 12**-0.5  # The noise of whole grey levels.


class Crop:
    """The picture through `frame`, without its noise and its shading, and with a contrast of 1.

    face: the face's size in the crop, in pixels.
    contrast: what that was in grey levels.
    """

    def __init__(self, picture: Picture, frame: Similarity, face: int) -> None:
        self.frame, self.face, self._grey = frame, face, picture.crop(frame, face + 4 * PATCH, face)
        wide: Any = cv2.copyMakeBorder(self._grey, PATCH, PATCH, PATCH, PATCH, cv2.BORDER_REPLICATE)
        self._pixels = np.empty(self._grey.shape, np.float32)
        _band_pass(wide, cv2.integral(wide), self._pixels)
        margin = len(self._grey) // 4
        self.contrast = cv2.meanStdDev(self._pixels[margin:-margin, margin:-margin])[1].item()

    @property
    def blank(self) -> bool:
        return self.contrast < _ROUNDING / 2

    def patches(self, sites: Points) -> Floats:
        """(n,) in face coordinates -> (n, AREA), read bilinearly."""
        patches = np.empty((len(sites), AREA), np.float32)
        _sample(self._pixels, sites, self.face, 1 / (self.contrast + _ROUNDING), patches)
        return patches

    def find_in(self, picture: Picture, frame: Similarity) -> Crop:
        """`picture` through `frame`, moved as far as these pixels have, up to a face's size."""
        face, reach = halve(halve(self._grey[PATCH:-PATCH, PATCH:-PATCH])), self.face // 4
        wide = halve(picture.crop(self.frame, 2 * (len(face) + 2 * reach), self.face / 2))
        x, y = cv2.minMaxLoc(cv2.matchTemplate(wide, face, cv2.TM_CCOEFF_NORMED))[3]
        shift = self.frame.turn * complex(x - reach, y - reach) * 4 / self.face
        return Crop(picture, Similarity(1, shift).after(frame), self.face)


@kernel
def _band_pass(grey: Pixels, sums: Any, pixels: Floats) -> None:
    """A blur by 1, 2, 1, less the mean up to a patch away. `grey` and its `sums` are that much wider."""
    side = 2 * PATCH + 1
    for y in range(len(pixels)):
        above, here, below = grey[y + PATCH - 1], grey[y + PATCH], grey[y + PATCH + 1]
        top, bottom, out = sums[y], sums[y + side], pixels[y]
        for x in range(len(out)):
            left, middle, right = x + PATCH - 1, x + PATCH, x + PATCH + 1
            corners = np.float32(above[left]) + above[right] + below[left] + below[right]
            edges = np.float32(above[middle]) + below[middle] + here[left] + here[right]
            near = corners / np.float32(16) + edges / np.float32(8) + here[middle] / np.float32(4)
            around = np.int32(bottom[x + side] - bottom[x] - top[x + side] + top[x])
            out[x] = near - np.float32(around) / np.float32(side**2)


@kernel
def _sample(pixels: Floats, sites: Points, face: int, gain: float, patches: Floats) -> None:
    """Unsigned indices spare the test for negative ones, which would keep the loops from being vectorised."""
    last = len(pixels) - PATCH
    for n in range(len(sites)):
        x, y = sites[n].real * face + last / 2, sites[n].imag * face + last / 2
        x, y = min(x, last - 1) if x > 0 else 0.0, min(y, last - 1) if y > 0 else 0.0  # NaN becomes 0.
        right, down = np.float32(x - int(x)), np.float32(y - int(y))
        for row in range(PATCH):
            top, bottom = np.uintp(int(y) + row), np.uintp(int(y) + row + 1)
            for column in range(PATCH):
                here, beside = np.uintp(int(x) + column), np.uintp(int(x) + column + 1)
                above = pixels[top, here] + right * (pixels[top, beside] - pixels[top, here])
                below = pixels[bottom, here] + right * (pixels[bottom, beside] - pixels[bottom, here])
                patches[n, np.uintp(row * PATCH + column)] = np.float32(gain) * (
                    above + down * (below - above)
                )
