"""Carries out searches in a video's frames, and fits no place that it need not."""

from collections import deque
from collections.abc import Sequence
from typing import Protocol

from facefit import limits
from facefit.cascade.confidence import FOUND
from facefit.cascade.regions import FittedFace
from facefit.detector import Detection, same_face
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.search import Search
from facefit.tracking.settings import Settings
from facefit.tracking.sighting import Glimpse
from facefit.tracking.track import Track

Candidate = FittedFace | Track

_AGREED = 0.25  # A fit that departs less than this from the detector's frame is what that would lead to.


class Searcher(Protocol):
    """What is needed of an `Aligner`."""

    min_face: float

    def search(self, picture: Picture, known: Sequence[Similarity]) -> list[FittedFace]: ...
    def detect(self, picture: Picture, min_face: float, threshold: float) -> list[Detection]: ...
    def fit_detection(self, picture: Picture, place: Detection, turning: bool) -> FittedFace | None: ...


class Finder:
    """It remembers the last false alarms, and passes over them for as long as they look the same."""

    def __init__(self, aligner: Searcher, settings: Settings) -> None:
        self._aligner, self._settings, self.min_face = aligner, settings, aligner.min_face
        self._alarms: deque[Glimpse] = deque(maxlen=limits.MAX_FALSE_ALARMS)

    def find(
        self,
        picture: Picture,
        searches: Sequence[Search],
        known: Sequence[Similarity],
        strays: Sequence[Track] = (),
    ) -> list[Candidate]:
        """The faces that are not at one of the `known` frames. strays: tracks that may lie on them."""
        found: list[Candidate] = []
        taken = list(known)
        for search in searches:
            for place in self._detect(picture, search):
                if any(same_face(place.frame, other) for other in taken):
                    continue
                if face := _agreeing(strays, place) or self._fit(picture, place):
                    found.append(face)
                    taken.append(face.frame)
        return found

    def find_all(self, picture: Picture, known: Sequence[Similarity]) -> list[FittedFace]:
        """The same, as thoroughly as in a photo."""
        return self._aligner.search(picture, known)

    def _detect(self, picture: Picture, search: Search) -> list[Detection]:
        part = Picture(picture.pixels[search.top : search.bottom, search.left : search.right], picture.bgr)
        outward = Similarity(1, complex(search.left, search.top))
        places = self._aligner.detect(part, search.min_face, FOUND)
        return [Detection(outward.after(frame), score) for frame, score in places]

    def _fit(self, picture: Picture, place: Detection) -> FittedFace | None:
        alarms = (alarm for alarm in self._alarms if same_face(alarm.frame, place.frame))
        if any(old.correlation(Glimpse.of(picture, old.frame)) >= self._settings.recheck for old in alarms):
            return None
        if not (face := self._aligner.fit_detection(picture, place, turning=False)):
            self._alarms.append(Glimpse.of(picture, place.frame))
        return face


def _agreeing(tracks: Sequence[Track], place: Detection) -> Track | None:
    inward = place.frame.inverse()
    near = (track for track in tracks if abs(inward(track.frame.shift)) < _AGREED)
    agreeing = (track for track in near if inward.after(track.frame).departure() < _AGREED)
    return next((track for track in agreeing if track.confidence * place.confidence >= FOUND), None)
