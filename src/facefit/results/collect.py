"""From fitted faces to `Faces`, for the aligner and the tracker alike."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from facefit.arrays import Points, to_pairs
from facefit.cascade.regions import FittedFace
from facefit.errors import FacefitError
from facefit.geometry.pose import Camera
from facefit.geometry.scheme import Scheme
from facefit.heads.base import ALWAYS, MEASURES, Head, Subject
from facefit.picture import Picture
from facefit.results.faces import FIELDS, STORED, Faces

# "gaze", "gaze,3d", ["gaze", "3d"] or "all".
MeasureLike = str | Iterable[str] | None

# A face's box reaches at least this far along its frame's axes, so that five points still get a face's box.
_CORE = 0.45
LONGEST_ABSENCE = 5.0  # In seconds. A track that has had no face for longer has ended.

_camera = lru_cache(maxsize=16)(Camera.of)


class Collector:
    """Stacks fitted faces, with their boxes and what the heads measure. Points off the picture are hidden.

    `photo` may be called from many threads. `frame` is for one video.
    """

    def __init__(
        self, scheme: Scheme, mean: Points, heads: Sequence[Head], measure: MeasureLike, focal: float | None
    ) -> None:
        self.measures = _choose(measure, {head.measure for head in heads})
        self._heads = [head for head in heads if head.measure in (ALWAYS, *self.measures)]
        self._given = [
            (name, FIELDS[name]) for name in STORED if FIELDS[name].only in (ALWAYS, *self.measures)
        ]
        self._scheme, self._mean, self._focal = scheme, mean, focal
        self.reset()

    def reset(self) -> None:
        """Forget every track."""
        # By face id: when it was last seen, and what the heads keep of it.
        self._tracks: dict[int, tuple[float, dict[Any, Any]]] = {}

    def photo(self, faces: Sequence[FittedFace], picture: Picture) -> Faces:
        return self._collect(faces, picture, [None] * len(faces), 0.0, {"ids": np.arange(len(faces))})

    def frame(
        self,
        faces: Sequence[FittedFace],
        picture: Picture,
        time: float,
        ids: Sequence[int],
        person_ids: Sequence[int],
    ) -> Faces:
        """Call this once for each frame, in order, with all of its faces. time: in seconds; it only rises."""
        tracks, memories = self._tracks, []
        for face_id in ids:
            memories.append(tracks[face_id][1] if face_id in tracks else {})
            tracks[face_id] = time, memories[-1]
        if len(tracks) > len(ids):
            self._tracks = {key: track for key, track in tracks.items() if time - track[0] <= LONGEST_ABSENCE}
        numbers = {"ids": np.array(ids, int), "person_ids": np.array(person_ids, int)}
        return self._collect(faces, picture, memories, time, numbers)

    def _collect(
        self,
        faces: Sequence[FittedFace],
        picture: Picture,
        memories: Sequence[dict[Any, Any] | None],
        time: float,
        arrays: dict[str, Any],
    ) -> Faces:
        width, height, rows = picture.width, picture.height, []
        camera = _camera(width, height, self._focal)
        for face, memory in zip(faces, memories, strict=True):
            x0, y0, x1, y1 = box = _box(face)
            if x0 < 0 or y0 < 0 or x1 > width - 1 or y1 > height - 1:
                face = _hide_off_picture(face, camera.middle)
            measured: dict[str, Any] = {
                "confidence": face.confidence,
                "visibility": face.visibility,
                "boxes": box,
            }
            rows.append(measured)
            subject = Subject(face, picture, camera, measured, memory, time)
            for head in self._heads:
                measured.update(head(subject))
        for name in rows[0] if rows else ():
            arrays[name] = np.array([measured[name] for measured in rows], np.float32)
        if rows:
            arrays["points"] = to_pairs(np.array([face.points for face in faces]))
        for name, field in self._given:
            if name not in arrays:
                arrays[name] = np.full(field.shape_of(len(rows), self._scheme.n_points), np.nan, np.float32)
        return Faces(scheme=self._scheme, mean=self._mean, **arrays)


def _choose(measure: MeasureLike, given: set[str]) -> tuple[str, ...]:
    """The measures that are asked for, in their order. "all" is all that are `given`."""
    texts = measure if isinstance(measure, Iterable) and not isinstance(measure, str) else [measure or ""]
    names = [name for text in texts for name in str(text).lower().replace(",", " ").split()]
    for name in names:
        if name not in (*MEASURES, "all"):
            raise FacefitError(f"there is no measure {name!r}: choose from {', '.join(MEASURES)} and all")
        if name not in (*given, "all"):
            others = ", ".join(other for other in MEASURES if other in given) or "none of the measures"
            raise FacefitError(f"this model cannot measure {name}; it gives {others}")
    return tuple(name for name in MEASURES if name in given and (name in names or "all" in names))


def _box(face: FittedFace) -> tuple[float, float, float, float]:
    (turn, centre), x, y = face.frame, face.points.real.tolist(), face.points.imag.tolist()
    core = _CORE * max(abs(turn.real), abs(turn.imag))
    x += centre.real - core, centre.real + core
    y += centre.imag - core, centre.imag + core
    return min(x), min(y), max(x), max(y)


def _hide_off_picture(face: FittedFace, middle: complex) -> FittedFace:
    offsets = face.points - middle
    inside = (np.abs(offsets.real) <= middle.real + 0.5) & (np.abs(offsets.imag) <= middle.imag + 0.5)
    return face._replace(visibility=face.visibility * inside)
