"""Landmarks through a video."""

from collections.abc import Iterator
from os import PathLike
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from facefit.aligner import Aligner, ModelLike, check_boxes
from facefit.detector import same_face
from facefit.faces import FOUND, Faces
from facefit.findings import Finding, collect
from facefit.io.images import ImageLike, as_picture


class TrackedFrame(NamedTuple):
    """One frame of a video. `number` counts from 1, and `time` is in seconds from the first frame."""

    number: int
    time: float
    faces: Faces


class Tracker:
    """Follows the faces in one video, frame by frame."""

    def __init__(
        self,
        model: ModelLike = "default",
        threads: int = 1,
        min_face: float = 32,
        max_faces: int | None = None,
        *,
        bgr: bool = False,
        focal: float | None = None,
        particles: int | None = None,
        adapt: bool = True,
        smooth: bool = True,
    ) -> None:
        self._aligner = Aligner(model, threads, min_face, bgr=bgr, focal=focal)
        self.model, self.max_faces = self._aligner.model, max_faces
        self.particles, self.adapt, self.smooth = particles, adapt, smooth
        self.reset()

    def reset(self) -> None:
        self._tracks: dict[int, Finding] = {}
        self._next_id, self._time, self._searched = 0, -1 / 30, -1e9

    def update(self, frame: ImageLike, time: float | None = None, boxes: ArrayLike | None = None) -> Faces:
        picture = as_picture(frame, bgr=self._aligner.bgr)
        self._time = self._time + 1 / 30 if time is None else time
        tracks = {}
        for face_id, last in self._tracks.items():
            fit = self.model.cascade.fit(picture, last.frame)
            finding = Finding(fit.points[0], fit.frame, *self.model.judge(fit))
            if finding.confidence >= FOUND:
                tracks[face_id] = finding
        new = []
        if boxes is not None:
            new = [self._aligner.fit_box(picture, box) for box in check_boxes(boxes).tolist()]
        elif self._time - self._searched > 0.4 or not tracks:
            self._searched = self._time
            new = self._aligner.search(picture, [finding.frame for finding in tracks.values()])
        for finding in new:
            if len(tracks) != self.max_faces and not any(
                same_face(finding.frame, f.frame) for f in tracks.values()
            ):
                tracks[self._next_id] = finding
                self._next_id += 1
        self._tracks = tracks
        return collect(list(tracks.values()), list(tracks), self.model, picture, self._aligner.focal)


def track(
    source: str | PathLike[str],
    *,
    start: float | None = None,
    end: float | None = None,
    every: int = 1,
    **options: Any,
) -> Iterator[TrackedFrame]:
    """Follow the faces through a video. `options` are `Tracker`'s."""
    from facefit.io.video import read_frames

    tracker = Tracker(**options)
    for frame in read_frames(source, start, end, every):
        yield TrackedFrame(frame.number, frame.time, tracker.update(frame.picture, frame.time))
