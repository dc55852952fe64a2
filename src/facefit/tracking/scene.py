"""Cuts from one scene to another."""

import math

import cv2
import numpy as np

from facefit.arrays import Pixels
from facefit.picture import Picture
from facefit.tracking.kernels import kernel

_WIDTH, _HEIGHT = 32, 24
_BLANK = 2.0  # A thumbnail whose grey levels spread less than this shows nothing.
_SAME_SCENE = 0.55  # The least correlation between two frames of one scene.
# If this share of a thumbnail's edges keep their grey level, something has only come in front of the scene.
_EDGE, _UNCHANGED, _KEPT_SHARE = 12, 5, 0.4


class Scene:
    """Watches a video's thumbnails."""

    def __init__(self) -> None:
        self._last: Pixels | None = None

    def cuts_to(self, picture: Picture) -> bool:
        """Whether `picture` shows another scene than the last frame that showed anything."""
        last, thumbnail = self._last, picture.resize(_WIDTH, _HEIGHT)
        correlation, spread = _compare(thumbnail if last is None else last, thumbnail)
        if spread < _BLANK:
            return False
        self._last = thumbnail
        if last is None or correlation >= _SAME_SCENE:
            return False
        edges = cv2.morphologyEx(last, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > _EDGE
        return bool((cv2.absdiff(last, thumbnail)[edges] <= _UNCHANGED).sum() <= _KEPT_SHARE * edges.sum())


@kernel
def _compare(before: Pixels, after: Pixels) -> tuple[float, float]:
    """The correlation of two thumbnails of one size, and the second one's standard deviation."""
    n, a, b, aa, ab, bb = before.size, 0.0, 0.0, 0.0, 0.0, 0.0
    for y in range(before.shape[0]):
        for x in range(before.shape[1]):
            one, other = np.float64(before[y, x]), np.float64(after[y, x])
            a, b, aa, ab, bb = a + one, b + other, aa + one * one, ab + one * other, bb + other * other
    spread = math.sqrt(max(n * bb - b * b, 0))
    return (n * ab - a * b) / (math.sqrt(max(n * aa - a * a, 0)) * spread + 1e-6), spread / n
