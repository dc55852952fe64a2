"""Landmarks through a video."""

import math
from collections.abc import Iterator
from numbers import Integral, Real
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike

from facefit import limits
from facefit.aligner import ROUTINE, THOROUGH, Aligner, ModelLike, check_boxes
from facefit.cascade.confidence import FOUND
from facefit.cascade.regions import FittedFace
from facefit.detector import same_face
from facefit.errors import FacefitError
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import ImageLike, as_picture
from facefit.io.video.reader import VideoFrame, read_frames
from facefit.picture import Picture
from facefit.results.collect import MeasureLike
from facefit.results.faces import Faces
from facefit.results.frames import TrackedFrame
from facefit.tracking.identity import Identity, recognise
from facefit.tracking.search import SearchSchedule
from facefit.tracking.shots import ShotDetector
from facefit.tracking.track import Method, Track

_SHORTEST_INTERVAL, _USUAL_INTERVAL, _LONGEST_INTERVAL = 1e-6, 1 / 30, 60.0  # Between frames, in seconds.
_MEMORY = 3.5  # A lost face keeps its id for this many seconds: three, and the wait for a search.
# The confidence that a face needs to keep its id where the flow broke, or to get one beside known faces. A
# video offers many chances, so it need not take the weak ones.
_CONVINCING = 0.8


class Tracker:
    """Follows the faces in one video, frame by frame. Use one tracker for each video, from one thread.

    model, threads, min_face, bgr, focal, measure: as for `Aligner`.
    max_faces: the most faces to follow at once. While that many are followed, none is searched for.
    particles: PIEFA's starts in each frame. None spends as many as each frame needs; 1 turns PIEFA off, and
        fits each frame from where the last one left the face.
    adapt: let PIEFA learn each person's looks.
    smooth: take out jitter.

    `shot` is that of the last frame: from 0, and one more after each cut.
    """

    def __init__(
        self,
        model: ModelLike = "default",
        threads: int = 1,
        min_face: float = 32,
        max_faces: int | None = None,
        *,
        bgr: bool = False,
        focal: float | None = None,
        measure: MeasureLike = None,
        particles: int | None = None,
        adapt: bool = True,
        smooth: bool = True,
    ) -> None:
        _check_count("max_faces", max_faces, limits.MAX_FACES)
        _check_count("particles", particles, limits.MAX_PARTICLES)
        self._aligner = Aligner(model, threads, min_face, bgr=bgr, focal=focal, measure=measure)
        self.model, self._collector = self._aligner.model, self._aligner.collector
        self._max_faces = max_faces or limits.MAX_FACES
        cascade, regions = self.model.cascade, self.model.regions
        self._method = Method.of(cascade, regions, self.model.prior, particles, adapt, smooth)
        self.reset()

    def reset(self) -> None:
        """Forget every face, as before the first frame."""
        self._tracks: dict[Identity, Track] = {}
        self._lost: list[Identity] = []
        self._shots, self._schedule = ShotDetector(), SearchSchedule(self._aligner.min_face)
        self._n_ids, self._size, self.shot = 0, (0, 0), 0
        self._collector.reset()
        # The caller's clock, and one that only runs forwards.
        self._stamp, self._time = -_USUAL_INTERVAL, 0.0

    def update(self, frame: ImageLike, time: float | None = None, boxes: ArrayLike | None = None) -> Faces:
        """Follow the faces into the next frame, and return them in the order of their ids.

        frame: any image that `Aligner` takes.
        time: in seconds; by default 1/30 s after the last. Going back in time ends all tracks.
        boxes: (n, 4) as x0, y0, x1, y1. Each starts a track, unless its face has one. They take the place
            of this frame's search.
        """
        picture = as_picture(frame, bgr=self._aligner.bgr)
        given = None if boxes is None else check_boxes(boxes).tolist()
        stamp = self._stamp + _USUAL_INTERVAL if time is None else _check_time(time)
        rewound, elapsed = stamp < self._stamp, min(stamp - self._stamp, _LONGEST_INTERVAL)
        if elapsed < _SHORTEST_INTERVAL:  # Some cameras give every frame the same time.
            elapsed = _USUAL_INTERVAL
        self._stamp, self._time = stamp, self._time + elapsed
        self._advance(picture, elapsed, rewound)
        if given is None:
            self._start(picture, self._search(picture), _CONVINCING if self._tracks or self._lost else FOUND)
        else:
            self._start(picture, self._fit_boxes(picture, given), 0)
        fits, identities = [], sorted(self._tracks, key=lambda identity: identity.number)
        for identity in identities:
            face = self._tracks[identity]
            identity.observe(picture, face.frame, self._time, face.clear)
            fits.append(face.face)
        ids = [identity.number for identity in identities]
        return self._collector.frame(fits, picture, self._time, ids, person_ids=ids)

    def _advance(self, picture: Picture, elapsed: float, rewound: bool) -> None:
        """Move each track on, and drop those that are lost or cut off."""
        resized, self._size = self._size != (picture.width, picture.height), (picture.width, picture.height)
        before, self._tracks = self._tracks, {}
        moved = {} if rewound or resized else before
        for face in moved.values():
            face.advance(picture, elapsed)
        steady = bool(moved) and all(face.unbroken for face in moved.values())
        cut = self._shots.cuts_to(picture, self._time, steady) or rewound
        self.shot += bool(cut)
        for identity, face in moved.items():
            if face.unbroken:
                followed = face.confidence >= FOUND
            else:
                followed = (
                    not cut and face.confidence >= _CONVINCING and self._claim(picture, identity, face) > 0
                )
            if followed:
                self._keep(picture, identity, face)
        dropped = [identity for identity in before if identity not in self._tracks]
        self._lost = [lost for lost in self._lost + dropped if not cut and self._time - lost.time <= _MEMORY]
        if dropped or cut or resized:
            self._schedule.trigger(self._time, new_scene=cut or resized)

    def _keep(self, picture: Picture, identity: Identity, face: Track) -> None:
        """Where two tracks have come to lie on one face, it goes to the person whom it looks more like."""
        for rival, other in list(self._tracks.items()):
            if same_face(face.frame, other.frame):
                if self._claim(picture, rival, other) >= self._claim(picture, identity, face):
                    return
                del self._tracks[rival]
        self._tracks[identity] = face

    def _claim(self, picture: Picture, identity: Identity, face: Track) -> float:
        return identity.match_score(picture, face.frame, self._time)

    def _search(self, picture: Picture) -> list[FittedFace]:
        if len(self._tracks) >= self._max_faces:
            return []
        lost = self._lost[-1].last_frame(picture) if self._lost else None
        search = self._schedule.due(picture, self._time, lost, idle=not self._tracks)
        if search is None:
            return []
        outward = Similarity(1, search.origin)
        known = [outward.inverse().after(face.frame) for face in self._tracks.values()]
        aligner = Aligner(self.model, self._aligner.threads, search.min_face)
        fits = aligner.search(search.picture, known, ROUTINE if search.routine else THOROUGH)
        return [found.moved(outward) for found in fits]

    def _fit_boxes(self, picture: Picture, boxes: list[list[float]]) -> list[FittedFace]:
        return [self._aligner.fit_box(picture, box) for box in boxes if self._is_new(Similarity.of_box(box))]

    def _is_new(self, frame: Similarity) -> bool:
        return not any(same_face(frame, face.frame) for face in self._tracks.values())

    def _start(self, picture: Picture, fits: list[FittedFace], least_confidence: float) -> None:
        """Follow the faces that have come back, and the new ones that have `least_confidence`."""
        fits = [face for face in fits if self._is_new(face.frame)]
        known = recognise(self._lost, picture, [face.frame for face in fits], self._time)
        for index in sorted(range(len(fits)), key=lambda index: index not in known):
            if len(self._tracks) == self._max_faces:
                break
            if index in known:
                self._lost.remove(known[index])
            elif fits[index].confidence >= least_confidence:
                known[index], self._n_ids = Identity(self._n_ids), self._n_ids + 1
            else:
                continue
            self._tracks[known[index]] = Track(self._method, picture, fits[index])


def track(
    source: str | int | PathLike[str],
    *,
    start: float | None = None,
    end: float | None = None,
    every: int = 1,
    **options: Any,
) -> Iterator[TrackedFrame]:
    """Follow the faces through a video file, a folder of frames, a stream or a camera.

    start, end: in seconds. every: take one frame in this many. options: those of `Tracker`.
    """
    return _follow(Tracker(**options), read_frames(source, start, end, every))


def _follow(tracker: Tracker, frames: Iterator[VideoFrame]) -> Iterator[TrackedFrame]:
    for frame in frames:
        faces = tracker.update(frame.picture, frame.time)
        yield from TrackedFrame(frame.number, frame.time, faces, tracker.shot).lent(frame.rgb)


def _check_count(name: str, value: int | None, most: int) -> None:
    if value is not None and not (isinstance(value, Integral) and 1 <= value <= most):
        raise FacefitError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}")


def _check_time(time: float) -> float:
    if not (isinstance(time, Real) and math.isfinite(time)):
        raise FacefitError(f"time must be a finite number of seconds, not {time!r}")
    return float(time)
