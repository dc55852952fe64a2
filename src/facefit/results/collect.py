"""Fitted faces on their way to the user, for the aligner and the tracker alike."""

from collections.abc import Iterable, Sequence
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


class Collector:
    """Stacks fitted faces, with their boxes and what the heads measure. Points off the picture are hidden.

    `photo` may be called from many threads. `frame` is for one video.
    """

    def __init__(
        self, scheme: Scheme, mean: Points, heads: Sequence[Head], measure: MeasureLike, focal: float | None
    ) -> None:
        self.measures = _choose(measure, {head.measure for head in heads})
        self._heads = [head for head in heads if head.measure in (ALWAYS, *self.measures)]
        self._asked = {name: field for name in STORED if (field := FIELDS[name]).only in self.measures}
        self._scheme, self._mean, self._focal = scheme, mean, focal
        self.reset()

    def reset(self) -> None:
        """Forget every track."""
        # By face id: when it was last seen, and what the heads keep of it.
        self._tracks: dict[int, tuple[float, dict[Any, Any]]] = {}

    def photo(self, faces: Sequence[FittedFace], picture: Picture) -> Faces:
        return self._collect(faces, picture, [None] * len(faces), 0.0, ids=np.arange(len(faces)))

    def frame(
        self,
        faces: Sequence[FittedFace],
        picture: Picture,
        time: float,
        ids: Sequence[int],
        person_ids: Sequence[int],
    ) -> Faces:
        """Call this once for each frame, in order, with all of its faces. time: in seconds; it only rises."""
        tracks = {
            face_id: track
            for face_id, track in self._tracks.items()
            if time - track[0] <= LONGEST_ABSENCE or face_id in ids
        }
        memories = [tracks[face_id][1] if face_id in tracks else {} for face_id in ids]
        self._tracks = tracks | {face_id: (time, kept) for face_id, kept in zip(ids, memories, strict=True)}
        return self._collect(
            faces, picture, memories, time, ids=np.array(ids, int), person_ids=np.array(person_ids, int)
        )

    def _collect(
        self,
        faces: Sequence[FittedFace],
        picture: Picture,
        memories: Sequence[dict[Any, Any] | None],
        time: float,
        **arrays: Any,
    ) -> Faces:
        n, n_points, width, height = len(faces), self._scheme.n_points, picture.width, picture.height
        camera, boxes = Camera.of(width, height, self._focal), [_box(face) for face in faces]
        if any(min(x0, y0, width - 1 - x1, height - 1 - y1) < 0 for x0, y0, x1, y1 in boxes):
            faces = [_within(face, camera.middle) for face in faces]
        rows: list[dict[str, Any]] = [{} for _ in faces]
        for face, measured, memory in zip(faces, rows, memories, strict=True):
            subject = Subject(face, picture, camera, measured, memory, time)
            for head in self._heads:
                measured.update(head(subject))
        for name in rows[0] if rows else ():
            arrays[name] = np.array([measured[name] for measured in rows], np.float32)
        for name in self._asked.keys() - arrays.keys():
            arrays[name] = np.full(self._asked[name].shape_of(n, n_points), np.nan, np.float32)
        return Faces(
            points=to_pairs(np.array([face.points for face in faces], np.complex64).reshape(n, n_points)),
            confidence=np.array([face.confidence for face in faces], np.float32),
            visibility=np.array([face.visibility for face in faces], np.float32).reshape(n, n_points),
            boxes=np.array(boxes, np.float32).reshape(n, 4),
            scheme=self._scheme,
            mean=self._mean,
            **arrays,
        )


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
    return (
        *(min(centre.real - core, *x), min(centre.imag - core, *y)),
        *(max(centre.real + core, *x), max(centre.imag + core, *y)),
    )


def _within(face: FittedFace, middle: complex) -> FittedFace:
    offsets = face.points - middle
    inside = (np.abs(offsets.real) <= middle.real + 0.5) & (np.abs(offsets.imag) <= middle.imag + 0.5)
    return face._replace(visibility=face.visibility * inside)
