"""A small band-passed crop of a face, and the patches that are read from it."""

from typing import Any

import cv2
import numpy as np

from facefit.arrays import Floats, Points
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture, halve
from facefit.tracking.kernels import kernel
from facefit.tracking.settings import Settings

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
        grey, margin = self._grey.astype(np.float32), len(self._grey) // 4
        self._pixels: Any = cv2.GaussianBlur(grey, (3, 3), 0) - cv2.blur(grey, (PATCH + 3, PATCH + 3))
        self.contrast = cv2.meanStdDev(self._pixels[margin:-margin, margin:-margin])[1].item()
        self._pixels *= 1 / (self.contrast + _ROUNDING)

    @property
    def blank(self) -> bool:
        return self.contrast < _ROUNDING / 2

    def clarity(self, settings: Settings) -> float:
        """The share of its usual precision that any measurement keeps in this light."""
        return self.contrast**2 / (self.contrast**2 + settings.grain**2)

    def patches(self, sites: Points) -> Floats:
        """(n,) in face coordinates -> (n, AREA), read bilinearly."""
        patches = np.empty((len(sites), AREA), np.float32)
        _sample(self._pixels, sites, self.face, patches)
        return patches

    def find_in(self, picture: Picture) -> complex:
        """How many pixels, up to a face's size, this face has moved by `picture`, roughly."""
        face, reach = halve(halve(self._grey[PATCH:-PATCH, PATCH:-PATCH])), self.face // 4
        wide = halve(picture.crop(self.frame, 2 * (len(face) + 2 * reach), self.face / 2))
        x, y = cv2.minMaxLoc(cv2.matchTemplate(wide, face, cv2.TM_CCOEFF_NORMED))[3]
        return self.frame.turn * complex(x - reach, y - reach) * 4 / self.face


@kernel
def _sample(pixels: Floats, sites: Points, face: int, patches: Floats) -> None:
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
                patches[n, np.uintp(row * PATCH + column)] = above + down * (below - above)
