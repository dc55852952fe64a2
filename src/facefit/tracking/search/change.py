"""Which pixels of a small grey picture have changed."""

from typing import Any

import cv2

from facefit.arrays import Pixels

_LEAST_CHANGE = 8.0  # In grey levels.


def spread(grey: Any) -> float:
    """The standard deviation."""
    return float(cv2.meanStdDev(grey)[1].item())


def least_change(grey: Pixels) -> float:
    """The grey levels by which a pixel must change. Less will do in a dim picture."""
    return min(_LEAST_CHANGE, spread(grey) / 4)


def changed_pixels(before: Any, now: Pixels, least: float) -> Any:
    """1 where a pixel has changed by more than `least`, and 0 elsewhere."""
    return cv2.threshold(cv2.absdiff(before, now), least, 1, cv2.THRESH_BINARY)[1]
