"""When and where to search a video for faces."""

import math
from typing import NamedTuple

from facefit import limits
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture

_FULL_INTERVAL = 0.49  # Seconds from one full search to the next.
# A quick search waits this share of the time since the trigger; for a lost face, at most this many seconds.
_BACK_OFF, _WAIT_FOR_LOST = 0.3, 0.09
_REACH, _SHRINKAGE = 2.5, 0.7  # A lost face is looked for this many of its sizes away, from this share up.


class Search(NamedTuple):
    """Look for faces from `min_face` up in `picture`, whose first pixel is the whole frame's `origin`.

    routine: no face is expected, so the search may be coarse.
    """

    picture: Picture
    origin: complex
    min_face: float
    routine: bool = False


class SearchSchedule:
    """A full search is the costliest thing that a tracker does, so it comes twice a second.

    Quick ones come in between: around a face that has been lost, or for large faces in an empty new scene.
    """

    def __init__(self, min_face: float) -> None:
        self._min_face = min_face
        self._triggered = self._searched = self._searched_fully = -math.inf

    def trigger(self, time: float, new_scene: bool) -> None:
        """Note that a face was lost, or that a scene has begun."""
        self._triggered, self._searched = time, -math.inf
        if new_scene:
            self._searched_fully = -math.inf

    def due(self, picture: Picture, time: float, lost: Similarity | None, idle: bool) -> Search | None:
        """The search to make now, if any.

        lost: where a missing face was last seen. idle: no face is being followed.
        """
        wait = _BACK_OFF * (time - self._triggered)
        if time - self._searched_fully >= _FULL_INTERVAL:
            search = Search(picture, 0, self._min_face, routine=math.isfinite(self._searched_fully))
            self._searched_fully = time
        elif lost is not None and time - self._searched >= min(wait, _WAIT_FOR_LOST):
            search = self._around(picture, lost)
        elif idle and time - self._searched >= wait:
            search = Search(picture, 0, 2 * self._min_face, routine=True)
        else:
            return None
        self._searched = time
        return search

    def _around(self, picture: Picture, frame: Similarity) -> Search:
        reach = _REACH * frame.size
        x = min(max(frame.shift.real, 0), picture.width - 1)
        y = min(max(frame.shift.imag, 0), picture.height - 1)
        left, top = int(max(x - reach, 0)), int(max(y - reach, 0))
        part = Picture(picture.pixels[top : int(y + reach) + 1, left : int(x + reach) + 1], picture.bgr)
        smallest = _SHRINKAGE * max(frame.size, self._min_face)
        return Search(part, complex(left, top), max(smallest, limits.SMALLEST_MIN_FACE))
