"""Cuts from one scene to another, by the thumbnails of a video's frames."""

from collections import deque
from typing import Any

import cv2
import numpy as np

from facefit.arrays import Pixels
from facefit.picture import Picture
from facefit.tracking.search.change import changed_pixels, least_change, spread

_THUMBNAIL, _LAYOUT = (64, 48), (16, 12)  # Width and height.
_BRIGHT, _BLACK = 8.0, 2.0  # Spreads, in grey levels. Between them, a frame shows a scene unless it is noise.
# Two frames show one scene if they share this much of their layout, or of their detail.
_SAME_LAYOUT, _SAME_DETAIL = 0.4, 0.2
# A jump is a mean change of so many grey levels, and so many times that of each of so many frames before.
_LEAST_JUMP, _JUMP_RATIO, _RECENT_FRAMES = 5.0, 2.0, 3
_LEAST_WINDOW = 0.2  # Of the frame's area. A change in a smaller part is no cut.
_STRAIGHT_EDGE = 0.6  # Of the pixels along each side of a window, this share changes at a cut.


class ShotDetector:
    """Compares each frame with the last one before it that showed a scene.

    after_dark: the frame shows a scene, and the one before it did not.
    jumped: it has changed far more than the last few frames did, as at any cut.
    """

    def __init__(self) -> None:
        self._before: Pixels | None = None
        self._now: Pixels | None = None  # None if the frame shows no scene.
        self._changes = deque([0.0], maxlen=_RECENT_FRAMES)
        self.after_dark = self.jumped = False

    def observe(self, picture: Picture) -> None:
        """Take in the next frame. This is all that an ordinary frame costs."""
        thumbnail = _thumbnail(picture)
        was_dark = self._now is None
        if not was_dark:
            self._before = self._now
        self._now = thumbnail if _shows_scene(thumbnail) else None
        self.after_dark = was_dark and self._now is not None
        if self._before is not None:
            change = cv2.norm(self._before, thumbnail, cv2.NORM_L1) / thumbnail.size
            self.jumped = change > max(_LEAST_JUMP, _JUMP_RATIO * max(self._changes))
            self._changes.append(change)

    def has_cut(self) -> bool:
        """Whether the scene is another: in the whole frame, or in a window inside a still border."""
        if self._before is None or self._now is None:
            return False
        if _are_different_scenes(*_without_bars(self._before, self._now)):
            return True
        changed = changed_pixels(self._before, self._now, least_change(self._now) / 2)
        window = _window(changed)
        if not (_is_large(changed[window], changed) and _has_straight_edges(changed[window])):
            return False
        return _are_different_scenes(self._before[window], self._now[window])

    def has_large_change(self) -> bool:
        """Whether enough of the frame has changed for a cut, however alike the two scenes are."""
        if self._before is None or self._now is None:
            return False
        changed = changed_pixels(self._before, self._now, least_change(self._now))
        return _is_large(changed[_window(changed)], changed)


def _thumbnail(picture: Picture) -> Any:
    """Single pixels on a grid, in grey. To average them would take several times as long."""
    samples = cv2.resize(picture.pixels, _THUMBNAIL, interpolation=cv2.INTER_NEAREST_EXACT)
    if samples.ndim == 2:
        return samples
    return cv2.cvtColor(samples, cv2.COLOR_BGR2GRAY if picture.bgr else cv2.COLOR_RGB2GRAY)


def _shows_scene(thumbnail: Pixels) -> bool:
    """Averaging takes away most of the spread of noise, and little of a scene's."""
    fine = spread(thumbnail)
    return fine >= _BRIGHT or spread(_layout(thumbnail)) >= max(_BLACK, fine / 2)


def _layout(thumbnail: Pixels) -> Any:
    return cv2.resize(thumbnail.astype(np.float32), _LAYOUT, interpolation=cv2.INTER_AREA)


def _without_bars(before: Pixels, now: Pixels) -> tuple[Pixels, Pixels]:
    """A letterbox would make any two scenes alike."""
    brighter = np.maximum(before, now)
    x, y, width, height = cv2.boundingRect((brighter > int(brighter.min()) + 1).view(np.uint8))
    inside = np.s_[y : y + height, x : x + width] if width else np.s_[:]
    return before[inside], now[inside]


def _window(changed: Pixels) -> tuple[slice, slice]:
    """The box around the rows and columns that have changed at least a third as much as any has."""
    rows, columns = changed.sum(axis=1), changed.sum(axis=0)
    return _span(3 * rows > rows.max()), _span(3 * columns > columns.max())


def _span(chosen: Any) -> slice:
    indices = np.flatnonzero(chosen)
    return slice(indices[0], indices[-1] + 1) if len(indices) else slice(0)


def _is_large(window: Pixels, whole: Pixels) -> bool:
    return window.size >= _LEAST_WINDOW * whole.size


def _has_straight_edges(changed: Pixels) -> bool:
    """A window changes into its corners. A head that appears, or a hand, does not."""
    n_rows, n_columns = len(changed) // 4, changed.shape[1] // 4
    rows, columns = np.r_[:n_rows, -n_rows:0], np.r_[:n_columns, -n_columns:0]
    return bool(changed[rows][:, columns].mean() >= _STRAIGHT_EDGE)


def _are_different_scenes(before: Pixels, now: Pixels) -> bool:
    if not (_shows_scene(before) and _shows_scene(now)):
        return False
    return _shared_layout(before, now) < _SAME_LAYOUT and _shared_detail(before, now) < _SAME_DETAIL


def _shared_layout(before: Pixels, now: Pixels) -> float:
    """The share of variance that one explains of the other. It survives motion, blur and a fade."""
    return max(cv2.matchTemplate(_layout(before), _layout(now), cv2.TM_CCOEFF_NORMED).item(), 0) ** 2


def _shared_detail(before: Pixels, now: Pixels) -> float:
    """The correlation of their corners, at the best shift. It survives a pan, a flash and a large cover."""
    slack = len(before) // 8
    around = cv2.copyMakeBorder(_corners(before), slack, slack, slack, slack, cv2.BORDER_CONSTANT)
    return float(cv2.matchTemplate(around, _corners(now), cv2.TM_CCORR_NORMED).max())


def _corners(grey: Pixels) -> Any:
    corners = cv2.Sobel(grey, cv2.CV_32F, 1, 1)
    return np.copysign(np.sqrt(np.abs(corners)), corners)
