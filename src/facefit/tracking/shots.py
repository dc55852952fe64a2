"""Cuts from one scene to another."""

import cv2
import numpy as np

from facefit.arrays import Floats
from facefit.picture import Picture
from facefit.tracking.correlation import correlation

_WIDTH, _HEIGHT = 32, 24
_STEADY_WAIT = 0.11  # In seconds.
_BLANK = 2.0  # A thumbnail whose grey levels spread less than this shows nothing.
_SAME_SCENE = 0.55  # The least correlation between two frames of one scene.
# If this share of a thumbnail's edges keep their grey level, something has only come in front of the scene.
_EDGE, _UNCHANGED, _KEPT_SHARE = 12, 5, 0.4


class ShotDetector:
    """Compares the thumbnails of a video's frames."""

    def __init__(self) -> None:
        self._last: Floats | None = None
        self._time = 0.0

    def cuts_to(self, picture: Picture, time: float, steady: bool) -> bool:
        """Whether `picture` shows another scene than the last one looked at that showed anything.

        steady: every face has been followed into it, so a cut is unlikely, and most such frames are skipped.
        """
        if steady and time - self._time < _STEADY_WAIT:
            return False
        self._time = time
        last, thumbnail = self._last, picture.resize(_WIDTH, _HEIGHT).astype(np.float32)
        if cv2.meanStdDev(thumbnail)[1].item() < _BLANK:
            return False
        self._last = thumbnail
        if last is None or correlation(last, thumbnail, False) >= _SAME_SCENE:
            return False
        edges = cv2.morphologyEx(last, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > _EDGE
        return bool((cv2.absdiff(last, thumbnail)[edges] <= _UNCHANGED).sum() <= _KEPT_SHARE * edges.sum())
