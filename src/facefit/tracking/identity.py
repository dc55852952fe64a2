"""Who a face is: giving one that comes back its old id."""

import math
from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from facefit.arrays import Floats
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.likeness import likeness

_N_PORTRAITS, _FIRST_WAIT, _WAIT = 8, 0.1, 0.5  # The waits from one to the next are in seconds.
_FACE, _SLACK = 24, 2  # A portrait's side, and how far it may slide for a match, in pixels.
# The likeness asked of a face is this times the square of the portraits' least likeness to each other: more
# after a person who sat still than after one who kept turning. One portrait alone counts as middling.
_STRICTNESS, _MIDDLING = 0.5, 0.5
_DISTANCE_COST = 0.04  # In likeness, for each face size that it would have had to move.


class Identity:
    """A person in one video, and where and when they were last seen."""

    def __init__(self, number: int) -> None:
        self.number, self.time = number, -math.inf
        self._frame, self._width = Similarity(1, 0), 1
        self._portraits: deque[Floats] = deque(maxlen=_N_PORTRAITS)
        self._agreements: deque[float] = deque(maxlen=_N_PORTRAITS)
        self._portrait_time = -math.inf

    def see(self, picture: Picture, frame: Similarity, time: float, clear: bool) -> None:
        """Note a sighting. clear: nothing covers the face."""
        self._frame, self._width, self.time = frame, picture.width, time
        wait = _WAIT if self._agreements else _FIRST_WAIT
        if not self._portraits or (clear and time - self._portrait_time >= wait):
            face = _portrait(picture, frame)
            if self._portraits:
                self._agreements.append(max(self._likeness(face), 0))
            self._portraits.append(face[_SLACK:-_SLACK, _SLACK:-_SLACK].copy())
            self._portrait_time = time

    def last_frame(self, picture: Picture) -> Similarity:
        """Where they were last seen, in the pixels of `picture`, whose resolution may differ."""
        return Similarity(picture.width / self._width, 0).after(self._frame)

    def claim(self, picture: Picture, frame: Similarity, time: float) -> float:
        """How strong a claim this person has to the face at `frame`. It is theirs from 0 up."""
        old = self.last_frame(picture)
        distance = abs(frame.shift - old.shift) / old.size + 2 * abs(math.log(frame.size / old.size))
        asked = _STRICTNESS * min(self._agreements, default=_MIDDLING) ** 2
        return (
            self._likeness(_portrait(picture, frame))
            - asked
            - _DISTANCE_COST * distance / (1 + time - self.time)
        )

    def _likeness(self, face: Floats) -> float:
        return max(likeness(old, face, True) for old in self._portraits)


def recognise(
    lost: Sequence[Identity], picture: Picture, frames: Sequence[Similarity], time: float
) -> dict[int, Identity]:
    """Pair new faces, by their index in `frames`, with lost people, the strongest claims first."""
    claims = [
        (identity.claim(picture, frame, time), index, identity)
        for index, frame in enumerate(frames)
        for identity in lost
    ]
    found: dict[int, Identity] = {}
    for claim, index, identity in sorted(claims, key=lambda entry: -entry[0]):
        if claim > 0 and index not in found and identity not in found.values():
            found[index] = identity
    return found


def _portrait(picture: Picture, frame: Similarity) -> Floats:
    """The face, small, and with its shading and contrast evened out."""
    crop = picture.crop(frame, _FACE + 2 * _SLACK, _FACE).astype(np.float32)
    detail = crop - cv2.GaussianBlur(crop, (0, 0), 2)
    return detail / np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 3) + 1)
