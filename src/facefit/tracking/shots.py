"""Cuts from one scene to another."""

from typing import Any

import cv2
import numpy as np

from facefit.arrays import Pixels
from facefit.picture import Picture
from facefit.tracking.settings import Settings

_THUMBNAIL = 64, 48


class ShotDetector:
    """Compares the thumbnails of a video's frames. Of the last frame:

    blank: it is one flat grey. lit: it shows a scene. dawned: it does, and the frame before did not.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._before: Pixels | None = None
        self._now: Pixels | None = None
        self.blank = self.lit = self.dawned = False

    def observe(self, picture: Picture) -> None:
        self._before = self._now if self.lit else self._before
        self._now = picture.resize(*_THUMBNAIL)
        spread = cv2.meanStdDev(self._now)[1].item()
        lit = spread >= self._settings.least_change
        self.blank = not lit and int(np.ptp(self._now)) <= 1
        self.lit, self.dawned = lit, lit and not self.lit

    def has_cut(self) -> bool:
        """Whether the last frame shows another scene than the last one before it that showed any."""
        if not self.lit or self._before is None or self._now is None:
            return False
        before, now = _without_bars(self._before, self._now)
        least = self._settings.same_shot
        return _shared_layout(before, now) < least and _shared_detail(before, now) < least


def _without_bars(before: Pixels, now: Pixels) -> tuple[Pixels, Pixels]:
    """A letterbox would make any two scenes alike."""
    brighter = np.maximum(before, now)
    x, y, width, height = cv2.boundingRect((brighter > int(brighter.min()) + 1).view(np.uint8))
    inside = np.s_[y : y + height, x : x + width] if width else np.s_[:]
    return before[inside], now[inside]


def _shared_layout(before: Pixels, now: Pixels) -> float:
    """The share of variance that one explains of the other. It survives motion and blur."""
    return max(cv2.matchTemplate(before, now, cv2.TM_CCOEFF_NORMED).item(), 0) ** 2


def _shared_detail(before: Pixels, now: Pixels) -> float:
    """The correlation of their corners, at the best shift. It survives a pan, a flash and a large cover."""
    slack = len(before) // 8
    around = cv2.copyMakeBorder(_corners(before), slack, slack, slack, slack, cv2.BORDER_CONSTANT)
    return float(cv2.matchTemplate(around, _corners(now), cv2.TM_CCORR_NORMED).max())


def _corners(grey: Pixels) -> Any:
    corners = cv2.Sobel(grey, cv2.CV_32F, 1, 1)
    return np.copysign(np.sqrt(np.abs(corners)), corners)
