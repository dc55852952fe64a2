"""From fitted faces to `Faces`, for the aligner and the tracker alike."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from facefit.arrays import Floats, Points, to_pairs
from facefit.cascade.fits import Fits
from facefit.errors import FacefitError
from facefit.geometry.pose import Camera
from facefit.geometry.scheme import IBUG_68, Scheme
from facefit.heads.base import ALWAYS, MEASURES, MESH, Head, Subjects
from facefit.picture import Picture
from facefit.results.faces import FIELDS, STORED, Faces

# "gaze", "gaze,3d", ["gaze", "3d"] or "all".
MeasureLike = str | Iterable[str] | None

# A face's box reaches at least this far along its own axes, so that five points still get a face's box.
_CORE = 0.45
LONGEST_ABSENCE = 5.0  # In seconds. A track that has had no face for longer has ended.


class Collector:
    """Stacks fitted faces, with their boxes and what the heads measure. Points off the picture are hidden.

    `photo` may be called from many threads. `frame` is for one video.
    """

    def __init__(
        self, scheme: Scheme, mean: Points, heads: Sequence[Head], measure: MeasureLike, focal: float | None
    ) -> None:
        given = {head.measure for head in heads}
        if scheme.name == IBUG_68.name:
            given.add(MESH)
        self.measures = _choose(measure, given)
        self._heads = [head for head in heads if head.measure in (ALWAYS, *self.measures)]
        if MESH in self.measures:
            from facefit.heads.mesh import MeshHead

            self._heads.append(MeshHead())
        self._given = [
            (name, FIELDS[name]) for name in STORED if FIELDS[name].only in (ALWAYS, *self.measures)
        ]
        self._scheme, self._mean, self._focal = scheme, mean, focal
        self.reset()

    def reset(self) -> None:
        """Forget every track."""
        # By face id: when it was last seen, and what the heads keep of it.
        self._tracks: dict[int, tuple[float, dict[Any, Any]]] = {}

    def photo(self, fits: Fits, picture: Picture) -> Faces:
        return self._collect(fits, picture, None, 0.0, {"ids": np.arange(len(fits.points))})

    def frame(
        self, fits: Fits, picture: Picture, time: float, ids: ArrayLike, person_ids: ArrayLike
    ) -> Faces:
        """Call this once for each frame, in order, with all of its faces. time: in seconds; it only rises."""
        numbers = {"ids": np.array(ids, int), "person_ids": np.array(person_ids, int)}
        return self._collect(fits, picture, self._memories(numbers["ids"].tolist(), time), time, numbers)

    def _memories(self, ids: list[int], time: float) -> list[dict[Any, Any]]:
        """What the heads keep of each of these tracks. Tracks that have ended are forgotten."""
        tracks = self._tracks
        memories = [tracks[face_id][1] if face_id in tracks else {} for face_id in ids]
        for face_id, memory in zip(ids, memories, strict=True):
            tracks[face_id] = time, memory
        if len(tracks) > len(ids):
            self._tracks = {key: track for key, track in tracks.items() if time - track[0] <= LONGEST_ABSENCE}
        return memories

    def _collect(
        self,
        fits: Fits,
        picture: Picture,
        memories: Sequence[dict[Any, Any]] | None,
        time: float,
        arrays: dict[str, Any],
    ) -> Faces:
        n_faces = len(fits.points)
        camera, intrinsics = _camera(picture.width, picture.height, self._focal)
        if n_faces:
            boxes = _boxes(fits)
            right, bottom = picture.width - 1, picture.height - 1
            if any(x0 < 0 or y0 < 0 or x1 > right or y1 > bottom for x0, y0, x1, y1 in boxes):
                fits = _hide_off_picture(fits, camera.middle)
            # Copies, so that what users do to a result cannot reach a tracker's state.
            arrays["points"] = to_pairs(fits.points.copy())
            arrays["confidence"] = fits.confidence.copy()
            arrays["visibility"] = fits.visibility.copy()
            arrays["boxes"] = np.array(boxes, np.float32)
            subjects = Subjects(fits, picture, camera, arrays, memories, time)
            for head in self._heads:
                for name, values in head(subjects).items():
                    arrays[name] = np.ascontiguousarray(values, np.float32)
        for name, field in self._given:
            if name not in arrays:
                arrays[name] = np.full(field.shape_of(n_faces, self._scheme.n_points), np.nan, np.float32)
        return Faces(scheme=self._scheme, mean=self._mean, camera=intrinsics.copy(), **arrays)


@lru_cache(maxsize=16)
def _camera(width: int, height: int, focal: float | None) -> tuple[Camera, Floats]:
    camera = Camera.of(width, height, focal)
    return camera, camera.matrix()


def _choose(measure: MeasureLike, given: set[str]) -> tuple[str, ...]:
    """The measures that are asked for, in their order. "all" is all that are `given`, but the mesh."""
    texts = measure if isinstance(measure, Iterable) and not isinstance(measure, str) else [measure or ""]
    names = [name for text in texts for name in str(text).lower().replace(",", " ").split()]
    for name in names:
        if name not in (*MEASURES, "all"):
            raise FacefitError(f"there is no measure {name!r}: choose from {', '.join(MEASURES)} and all")
        if name not in (*given, "all"):
            others = ", ".join(other for other in MEASURES if other in given) or "none of the measures"
            raise FacefitError(f"this model cannot measure {name}; it gives {others}")
    if "all" in names:
        names += given - {MESH}
    return tuple(name for name in MEASURES if name in names)


def _boxes(fits: Fits) -> list[tuple[float, float, float, float]]:
    """The box around each face's points and its core."""
    ordered = to_pairs(fits.points).mT.copy()
    ordered.sort()  # One call for both extremes of x and y.
    extremes = ordered[..., :: max(ordered.shape[-1] - 1, 1)].tolist()
    boxes = []
    for (turn, centre), (x, y) in zip(fits.transforms.tolist(), extremes, strict=True):
        core = _CORE * max(abs(turn.real), abs(turn.imag))
        x += centre.real - core, centre.real + core
        y += centre.imag - core, centre.imag + core
        boxes.append((min(x), min(y), max(x), max(y)))
    return boxes


def _hide_off_picture(fits: Fits, middle: complex) -> Fits:
    offsets = fits.points - middle
    inside = (np.abs(offsets.real) <= middle.real + 0.5) & (np.abs(offsets.imag) <= middle.imag + 0.5)
    return fits._replace(visibility=fits.visibility * inside)
