"""A photo or frame in memory, and the small grey cuts that the rest of facefit works on."""

from typing import Any

import cv2
import numpy as np

from facefit.arrays import Pixels
from facefit.geometry.similarity import Similarity
from facefit.geometry.transforms import Transforms

# Bilinear sampling skips pixels once it steps further than this. Up to twice as far, the pixels under a cut
# are halved first. Beyond, it is made at twice the size and halved, at a cost that no picture's size raises.
_WIDEST_STEP = 2.0
# From this step up, the nearest pixel is near enough, and a large picture's rows are slow to fetch.
_NEAREST_STEP = 3.0
# Converting the pixels under a cut, and then warping one channel, is faster up to this far from its centre.
_FURTHEST_CONVERTED = 350


class Picture:
    """Pixels as a viewer shows them: (height, width) grey, or (height, width, 3) colour.

    Only what is cut is turned to grey. The last such part is kept, as a face's cuts lie inside one another.
    """

    def __init__(self, pixels: Pixels, bgr: bool = False) -> None:
        self.pixels, self.bgr = pixels, bgr
        self.height: int = pixels.shape[0]
        self.width: int = pixels.shape[1]
        self._kept = 0, 0, pixels if pixels.ndim == 2 else pixels[:0, :0, 0]

    def crop(self, transform: Similarity, side: int, face: float) -> Pixels:
        """Cut a grey square of `side` pixels around a face, in which the face's size is `face` pixels.

        The picture's edge is repeated where the square leaves it.
        """
        crop = np.empty((side, side), np.uint8)
        self._cut(transform.turn / face, transform.shift, crop)
        return crop

    def crops(self, transforms: Transforms, side: int, face: float) -> Pixels:
        """A `crop` for each of `transforms`: (n, 2) -> (n, side, side)."""
        crops = np.empty((len(transforms), side, side), np.uint8)
        for index, (turn, shift) in enumerate(transforms.tolist()):
            self._cut(turn / face, shift, crops[index])
        return crops

    def resize(self, width: int, height: int) -> Pixels:
        """The whole picture in grey, at another size."""
        if _sampling(self.width / width / 2) == cv2.INTER_NEAREST:
            nearest = cv2.resize(self.pixels, (2 * width, 2 * height), interpolation=cv2.INTER_NEAREST_EXACT)
            return halve(self._grey(nearest))
        grey: Any = self._part(0, 0, self.width, self.height)
        if self.width <= _WIDEST_STEP * width:
            return cv2.resize(grey, (width, height))
        return halve(cv2.resize(grey, (2 * width, 2 * height)))

    def _cut(self, step: complex, centre: complex, crop: Pixels) -> None:
        """Fill a square. step, centre: from its pixels, counted from its centre, to the picture's."""
        side = len(crop)
        pixels, step, centre = self._under(step, centre, side)
        if abs(step) > _WIDEST_STEP:
            crop[:] = halve(self._grey(_warp(pixels, step / 2, centre, 2 * side)))
        elif pixels.ndim == 3:
            crop[:] = self._grey(_warp(pixels, step, centre, side))
        else:
            _warp(pixels, step, centre, side, crop)

    def _under(self, step: complex, centre: complex, side: int) -> tuple[Pixels, complex, complex]:
        """The pixels to cut from, grey and halved where that saves time, and the cut in terms of them."""
        x, y = centre.real, centre.imag
        reach = (abs(step.real) + abs(step.imag)) * side / 2 + 4
        if not (2 <= x < self.width - 2 and 2 <= y < self.height - 2 and reach < _FURTHEST_CONVERTED):
            return self.pixels, step, centre
        # Even corners keep the halved pixels the same wherever the cut lies, and so a tracker steady.
        left = max(int(x - reach), 0) & ~1
        top = max(int(y - reach), 0) & ~1
        grey = self._part(left, top, min(int(x + reach), self.width), min(int(y + reach), self.height))
        centre -= complex(left, top)
        if _WIDEST_STEP < abs(step) <= 2 * _WIDEST_STEP:
            return halve(grey), step / 2, centre / 2 - (0.25 + 0.25j)
        return grey, step, centre

    def _part(self, left: int, top: int, right: int, bottom: int) -> Pixels:
        """A box of the picture in grey."""
        x, y, grey = self._kept
        height, width = grey.shape
        if x <= left and y <= top and right <= x + width and bottom <= y + height:
            return grey[top - y : bottom - y, left - x : right - x]
        grey = self._grey(self.pixels[top:bottom, left:right])
        self._kept = left, top, grey
        return grey

    def _grey(self, pixels: Any) -> Any:
        if pixels.ndim == 2:
            return pixels
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY if self.bgr else cv2.COLOR_RGB2GRAY)


def _warp(pixels: Pixels, step: complex, centre: complex, side: int, out: Any = None) -> Any:
    corner = centre - step * (1 + 1j) * (side - 1) / 2
    matrix = Similarity(step, corner).matrix()
    flags = _sampling(abs(step)) | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, matrix, (side, side), out, flags, cv2.BORDER_REPLICATE)


def _sampling(step: float) -> int:
    return cv2.INTER_NEAREST if step >= _NEAREST_STEP else cv2.INTER_LINEAR


def halve(grey: Pixels) -> Any:
    """Average each 2x2 block. An odd last row or column is dropped."""
    height, width = grey.shape[0] // 2, grey.shape[1] // 2
    return cv2.resize(grey[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
