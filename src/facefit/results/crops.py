"""Aligned colour crops of faces, for people and other models to look at."""

from collections.abc import Sequence

import cv2
import numpy as np

from facefit.arrays import Pixels
from facefit.errors import FacefitError
from facefit.geometry.similarity import Similarity
from facefit.io.images.pixels import check_size

# A face that is shrunk is first cut this many pixels wide at most, and then averaged down.
_WIDEST_CUT = 2048


def cut_crops(pixels: Pixels, frames: Sequence[Similarity], size: int, margin: float) -> Pixels:
    """(n, size, size, 3): the square around each frame, plus `margin`. Off the picture is black."""
    if not isinstance(size, int | np.integer) or size < 1:
        raise FacefitError(f"size must be a whole number of pixels, not {size}")
    check_size(int(size), int(size))
    if not -0.5 < margin <= 10:
        raise FacefitError(f"margin must be above -0.5 and at most 10, not {margin}")
    crops = np.empty((len(frames), size, size, 3), np.uint8)
    for crop, frame in zip(crops, frames, strict=True):
        span = frame.turn * (1 + 2 * margin)
        side = size * max(round(min(abs(span), _WIDEST_CUT) / size), 1)
        step = span / side
        to_picture = Similarity(step, frame.shift - step * (1 + 1j) * (side - 1) / 2).matrix()
        cut = cv2.warpAffine(pixels, to_picture, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        crop[:] = cv2.resize(cut, (size, size), interpolation=cv2.INTER_AREA)
    return crops
