"""Landmarks through a video."""

import math
from collections import deque
from collections.abc import Iterator
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from facefit import limits
from facefit.aligner import Aligner, ModelLike, check_boxes
from facefit.cascade.fits import Fits
from facefit.errors import FacefitError
from facefit.io.atomic import is_device
from facefit.io.images.files import ImageLike, as_picture
from facefit.io.video.reader import VideoFrame, VideoLike, locate, read_frames
from facefit.model import default_encoder
from facefit.picture import Picture
from facefit.records import take
from facefit.results.collect import MeasureLike
from facefit.results.faces import Faces
from facefit.results.frames import TrackedFrame
from facefit.tracking.following.choose import follower_factory
from facefit.tracking.frame_result import FrameResult
from facefit.tracking.look_back import look_back
from facefit.tracking.people import People
from facefit.tracking.scene import Scene
from facefit.tracking.search.searcher import Searcher
from facefit.tracking.track_set import Parts

_LOOK_BACK = 1.0  # A file's frames are held back for this many seconds.
_SHORTEST_INTERVAL, _USUAL_INTERVAL, _LONGEST_INTERVAL = 1e-6, 1 / 30, 60.0  # Between frames, in seconds.


class Tracker:
    """Follows the faces in one video, frame by frame. Use one tracker for each video, from one thread.

    model, threads, min_face, bgr, focal, measure: as for `Aligner`.
    max_faces: the most faces to follow at once. The largest have the places.
    particles: use the PIEFA paper's method, with this many starts in each frame. With 1, each frame is
        fitted from where the last one left the face. None is the default method, which is faster and better.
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
        aligner = Aligner(model, threads, min_face, bgr=bgr, focal=focal, measure=measure)
        self.model = model = aligner.model
        self._bgr = bgr
        self._collector = aligner.collector
        self._parts = Parts(
            follower_factory(model.cascade, model.regions, model.prior, particles, adapt, smooth),
            model.identity or default_encoder(),
            Searcher(aligner.finder, model.detector_or_default()),
            max_faces or limits.MAX_FACES,
            Fits.empty(model.scheme.n_points),
        )
        self.reset()

    def reset(self) -> None:
        """Forget every face, as before the first frame."""
        self._scene = Scene(self._parts)
        self._people = People()
        self._collector.reset()
        self._stamp = -_USUAL_INTERVAL  # The last frame's own time.
        self._clock = 0.0  # Unlike the stamps, it only rises.
        self.shot = 0

    def update(self, frame: ImageLike, time: float | None = None, boxes: ArrayLike | None = None) -> Faces:
        """Follow the faces into the next frame, and return them in the order of their ids.

        frame: any image that `Aligner` takes.
        time: in seconds; by default 1/30 s after the last. Going back in time ends all tracks.
        boxes: (n, 4) as x0, y0, x1, y1. Each starts a track, unless its face has one. They take the place
            of this frame's search.
        """
        return self._report(self._step(as_picture(frame, bgr=self._bgr), time, boxes))

    def _step(self, picture: Picture, time: float | None, boxes: ArrayLike | None = None) -> FrameResult:
        given = None if boxes is None else check_boxes(boxes)
        stamp = self._stamp + _USUAL_INTERVAL if time is None else _check_time(time)
        rewound = stamp < self._stamp
        elapsed = min(stamp - self._stamp, _LONGEST_INTERVAL)
        if elapsed < _SHORTEST_INTERVAL:  # Some cameras give every frame the same time.
            elapsed = _USUAL_INTERVAL
        self._stamp = stamp
        self._clock += elapsed
        return self._scene.update(picture, self._clock, rewound, given)

    def _report(self, result: FrameResult) -> Faces:
        """The faces of a frame's confirmed tracks. Frames come here in order."""
        tracks = [track.survivor for track in result.tracks]
        confirmed = [row for row, track in enumerate(tracks) if track.was_confirmed]
        ids = self._people.ids([tracks[row] for row in confirmed])
        rows = [row for _, row in sorted(zip(ids, confirmed, strict=True))]
        fits = result.fits if rows == list(range(len(tracks))) else take(result.fits, rows)
        ids.sort()
        self.shot = result.shot
        face_ids, person_ids = [one.face_id for one in ids], [one.person_id for one in ids]
        return self._collector.frame(fits, result.picture, result.time, face_ids, person_ids)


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
    span = _LOOK_BACK if isinstance(place, Path) and not is_device(place) else 0
    held: deque[tuple[VideoFrame, FrameResult]] = deque()

    def release() -> tuple[VideoFrame, TrackedFrame]:
        frame, result = held.popleft()
        return frame, TrackedFrame(frame.number, frame.time, tracker._report(result), result.shot)

    fault = None
    try:
        for frame in frames:
            latest = tracker._step(frame.picture, frame.time)
            if latest.arrivals:
                look_back(tracker._parts, latest, [result for _, result in reversed(held)])
            held.append((frame, latest))
            room = limits.MAX_LOOK_BACK_BYTES // latest.n_bytes
            while held and (len(held) > room or latest.time - held[0][1].time >= span):
                yield release()
    except FacefitError as error:  # The good frames come first.
        fault = error
    while held:
        yield release()
    if fault:
        raise fault


def _check_count(name: str, value: int | None, most: int) -> None:
    if value is not None and not (isinstance(value, Integral) and 1 <= value <= most):
        raise FacefitError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}")


def _check_time(time: float) -> float:
    if not (isinstance(time, Real) and math.isfinite(time)):
        raise FacefitError(f"time must be a finite number of seconds, not {time!r}")
    return float(time)
