"""Who a face is: giving one that comes back its old id."""

import math
from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from facefit.arrays import Floats
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.correlation import correlation

_N_TEMPLATES, _FIRST_WAIT, _WAIT = 8, 0.1, 0.5  # The waits from one to the next are in seconds.
_FACE, _SLACK = 24, 2  # A template's side, and how far it may slide for a match, in pixels.
# The correlation that a face needs is this times the square of the least between the templates: more after
# a person who sat still than after one who kept turning. For one template alone, that is taken as given.
_STRICTNESS, _GIVEN_CORRELATION = 0.5, 0.5
_DISTANCE_COST = 0.04  # In correlation, for each face size that it would have had to move.


class Identity:
    """A person in one video, and where and when they were last seen."""

    def __init__(self, number: int) -> None:
        self.number, self.time = number, -math.inf
        self._frame, self._width = Similarity(1, 0), 1
        self._templates: deque[Floats] = deque(maxlen=_N_TEMPLATES)
        self._correlations: deque[float] = deque(maxlen=_N_TEMPLATES)
        self._template_time = -math.inf

    def observe(self, picture: Picture, frame: Similarity, time: float, clear: bool) -> None:
        """Note where the face is. clear: nothing covers the face."""
        self._frame, self._width, self.time = frame, picture.width, time
        wait = _WAIT if self._correlations else _FIRST_WAIT
        if not self._templates or (clear and time - self._template_time >= wait):
            face = _template(picture, frame)
            if self._templates:
                self._correlations.append(max(self._correlation(face), 0))
            self._templates.append(face[_SLACK:-_SLACK, _SLACK:-_SLACK].copy())
            self._template_time = time

    def last_frame(self, picture: Picture) -> Similarity:
        """Where they were last seen, in the pixels of `picture`, whose resolution may differ."""
        return Similarity(picture.width / self._width, 0).after(self._frame)

    def match_score(self, picture: Picture, frame: Similarity, time: float) -> float:
        """How well the face at `frame` matches this person. It is theirs from 0 up."""
        old = self.last_frame(picture)
        distance = abs(frame.shift - old.shift) / old.size + 2 * abs(math.log(frame.size / old.size))
        needed = _STRICTNESS * min(self._correlations, default=_GIVEN_CORRELATION) ** 2
        return (
            self._correlation(_template(picture, frame))
            - needed
            - _DISTANCE_COST * distance / (1 + time - self.time)
        )

    def _correlation(self, face: Floats) -> float:
        return max(correlation(old, face, True) for old in self._templates)


def recognise(
    lost: Sequence[Identity], picture: Picture, frames: Sequence[Similarity], time: float
) -> dict[int, Identity]:
    """Pair new faces, by their index in `frames`, with lost people, the best matches first."""
    scores = [
        (identity.match_score(picture, frame, time), index, identity)
        for index, frame in enumerate(frames)
        for identity in lost
    ]
    found: dict[int, Identity] = {}
    for score, index, identity in sorted(scores, key=lambda entry: -entry[0]):
        if score > 0 and index not in found and identity not in found.values():
            found[index] = identity
    return found


def _template(picture: Picture, frame: Similarity) -> Floats:
    """The face, small, and with its shading and contrast evened out."""
    crop = picture.crop(frame, _FACE + 2 * _SLACK, _FACE).astype(np.float32)
    detail = crop - cv2.GaussianBlur(crop, (0, 0), 2)
    return detail / np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 3) + 1)
