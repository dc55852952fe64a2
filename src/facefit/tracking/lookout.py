"""When to search a video for new faces, and down to what size."""

import math

_ROUND = 0.49  # Seconds from one full search to the next.
_HURRY = 0.3  # For this many seconds after an alarm, the waits are shorter.
_SHRINKAGE = 0.65  # A lost face is looked for from this share of its size up.
_IDLE_SHARE = 0.2  # With no face to follow, there is time to look for a lost one five times as often.


class Lookout:
    """A full search is the dearest thing that a tracker does, so it comes twice a second.

    While a face is missing, searches for larger faces come in between. Their cost falls with the square of
    the size, and so does the wait, so they cost about as much in all as the full ones.
    """

    def __init__(self, min_face: float) -> None:
        self._min_face = min_face
        self._alarmed = self._searched = self._searched_fully = -math.inf

    def alarm(self, time: float, new_scene: bool) -> None:
        """Note that a face was lost, or that a scene has begun."""
        self._alarmed, self._searched = time, -math.inf
        if new_scene:
            self._searched_fully = -math.inf

    def due(self, time: float, lost_size: float | None, idle: bool) -> float | None:
        """The smallest face to search for now, or None for no search.

        lost_size: that of the smallest lost face, in pixels, if there is one.
        idle: no face is being followed.
        """
        if time - self._searched_fully >= _ROUND:
            size, wait = self._min_face, 0.0
        elif lost_size is not None:
            size, wait = max(_SHRINKAGE * lost_size, self._min_face), _ROUND * (_IDLE_SHARE if idle else 1)
        elif idle:
            size, wait = 2 * self._min_face, _ROUND
        else:
            return None
        if time - self._searched < wait * (self._min_face / size) ** 2 * min(
            (time - self._alarmed) / _HURRY, 1
        ):
            return None
        self._searched = time
        if size == self._min_face:
            self._searched_fully = time
        return size
