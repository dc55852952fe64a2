"""Landmarks through a video."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from facefit import limits
from facefit.aligner import Aligner, ModelLike, check_boxes
from facefit.cascade.regions import FittedFace
from facefit.detector import same_face
from facefit.errors import FacefitError
from facefit.geometry.similarity import Similarity
from facefit.io.atomic import is_device
from facefit.io.images.files import ImageLike, as_picture
from facefit.io.video.reader import VideoFrame, VideoLike, locate, read_frames
from facefit.model import load_model
from facefit.picture import Picture
from facefit.results.collect import MeasureLike
from facefit.results.faces import Faces
from facefit.results.frames import TrackedFrame
from facefit.tracking.method import Method
from facefit.tracking.moment import Moment
from facefit.tracking.scene import Scene
from facefit.tracking.settings import Settings

_SHORTEST_INTERVAL, _USUAL_INTERVAL, _LONGEST_INTERVAL = 1e-6, 1 / 30, 60.0  # Between frames, in seconds.


class Tracker:
    """Follows the faces in one video, frame by frame. Use one tracker for each video, from one thread.

    model, threads, min_face, bgr, focal, measure: as for `Aligner`.
    max_faces: the most faces to follow at once. A face that has never been clear gives way to one that is.
    particles: PIEFA's starts in each frame. None spends as many as each frame needs; 1 turns PIEFA off, and
        fits each frame from where the last one left the face.
    adapt: let PIEFA learn each person's looks.
    smooth: take out jitter.

    `shot` is that of the last frame: from 0, and one more after each cut.
    """

    _settings = Settings()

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
        aligner, embedding = self._aligner, self.model.identity or load_model("default").identity
        assert embedding is not None
        self._scene = Scene(self._method, embedding, aligner, self._max_faces, self._settings)
        self._stamp, self.shot = -_USUAL_INTERVAL, 0
        self._collector.reset()

    def update(self, frame: ImageLike, time: float | None = None, boxes: ArrayLike | None = None) -> Faces:
        """Follow the faces into the next frame, and return them in the order of their ids.

        frame: any image that `Aligner` takes.
        time: in seconds; by default 1/30 s after the last. Going back in time ends all tracks.
        boxes: (n, 4) as x0, y0, x1, y1. Each starts a track, unless its face has one. They take the place
            of this frame's search.
        """
        return self._report(self._step(as_picture(frame, bgr=self._aligner.bgr), time, boxes))

    def _step(self, picture: Picture, time: float | None, boxes: ArrayLike | None = None) -> Moment:
        given = None if boxes is None else check_boxes(boxes).tolist()
        stamp = self._stamp + _USUAL_INTERVAL if time is None else _check_time(time)
        rewound, elapsed = stamp < self._stamp, min(stamp - self._stamp, _LONGEST_INTERVAL)
        if elapsed < _SHORTEST_INTERVAL:  # Some cameras give every frame the same time.
            elapsed = _USUAL_INTERVAL
        self._stamp = stamp
        find = None if given is None else partial(_fit_boxes, self._aligner, given)
        return self._scene.step(picture, elapsed, rewound, find)

    def _report(self, moment: Moment, later: Sequence[Moment] = ()) -> Faces:
        ids, person_ids, faces = self._scene.number(moment, later)
        self.shot = moment.shot
        return self._collector.frame(faces, moment.picture, moment.time, ids, person_ids)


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
    followed = follow(Tracker(**options), read_frames(source, start, end, every), source)
    return (whole for frame, result in followed for whole in result.with_pixels(frame.rgb))


def follow(
    tracker: Tracker, frames: Iterator[VideoFrame], source: VideoLike
) -> Iterator[tuple[VideoFrame, TrackedFrame]]:
    """Each of `source`'s frames with its result. Those of a file are held back, to be looked back over."""
    place = locate(source)
    span = tracker._settings.longest_wait if isinstance(place, Path) and not is_device(place) else 0
    held: deque[VideoFrame] = deque()
    moments: deque[Moment] = deque()

    def release() -> tuple[VideoFrame, TrackedFrame]:
        frame, moment = held.popleft(), moments.popleft()
        return frame, TrackedFrame(frame.number, frame.time, tracker._report(moment, moments), moment.shot)

    fault = None
    try:
        for frame in frames:
            moment = tracker._step(frame.picture, frame.time)
            if moment.arrivals:
                tracker._scene.look_back(moment, list(reversed(moments)))
            held.append(frame)
            moments.append(moment)
            room = limits.MAX_LOOK_BACK_BYTES // moment.n_bytes
            while held and (len(held) > room or moment.time - moments[0].time >= span):
                yield release()
    except FacefitError as error:  # The good frames come first.
        fault = error
    while held:
        yield release()
    if fault:
        raise fault


def _fit_boxes(
    aligner: Aligner, boxes: list[list[float]], picture: Picture, known: Sequence[Similarity]
) -> list[FittedFace]:
    frames = map(Similarity.of_box, boxes)
    return [
        aligner.fit_box(picture, box)
        for box, frame in zip(boxes, frames, strict=True)
        if not any(same_face(frame, other) for other in known)
    ]


def _check_count(name: str, value: int | None, most: int) -> None:
    if value is not None and not (isinstance(value, Integral) and 1 <= value <= most):
        raise FacefitError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}")


def _check_time(time: float) -> float:
    if not (isinstance(time, Real) and math.isfinite(time)):
        raise FacefitError(f"time must be a finite number of seconds, not {time!r}")
    return float(time)
