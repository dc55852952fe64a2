"""The result for one frame of a video."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from facefit.arrays import Pixels
from facefit.errors import FacefitError
from facefit.results.faces import Faces


class _Unpacked(NamedTuple):
    number: int
    time: float
    faces: Faces


class TrackedFrame(_Unpacked):
    """One frame of a video. It unpacks as `number, time, faces`.

    number: from 1. time: in seconds from the first frame. shot: from 0; it rises at each cut.
    """

    shot: int
    _rgb: Callable[[], Pixels] | None = None

    def __new__(cls, number: int, time: float, faces: Faces, shot: int = 0) -> TrackedFrame:
        frame = super().__new__(cls, number, time, faces)
        frame.shot = shot
        return frame

    def __getstate__(self) -> dict[str, Any]:
        return {"shot": self.shot}

    def rgb(self) -> Pixels:
        """(height, width, 3). It lasts until the next frame is taken, so a list of frames stays small."""
        if self._rgb is None:
            raise FacefitError(
                f"frame {self.number} holds no pixels: call rgb() in the loop over facefit.track, "
                "before the next frame is taken"
            )
        return self._rgb()

    def with_pixels(self, rgb: Callable[[], Pixels]) -> Iterator[TrackedFrame]:
        """For `yield from`: this frame, which has `rgb` until the next one is asked for."""
        self._rgb = rgb
        yield self
        self._rgb = None
