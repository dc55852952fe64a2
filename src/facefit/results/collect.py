"""Fitted faces on their way to the user, for the aligner and the tracker alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from facefit.arrays import Points, to_pairs
from facefit.cascade.regions import FittedFace
from facefit.geometry.pose import Camera
from facefit.geometry.scheme import Scheme
from facefit.heads.base import Head
from facefit.picture import Picture
from facefit.results.faces import Faces

# A face's box reaches at least this far along its frame's axes, so that five points still get a face's box.
_CORE = 0.45


def collect(
    faces: Sequence[FittedFace],
    ids: Sequence[int],
    scheme: Scheme,
    mean: Points,
    heads: Sequence[Head],
    picture: Picture,
    focal: float | None,
) -> Faces:
    """Stack `faces`, with their boxes and what the `heads` measure. Points off the picture are hidden."""
    n, width, height = len(faces), picture.width, picture.height
    camera, boxes = Camera.of(width, height, focal), [_box(face) for face in faces]
    if any(min(x0, y0, width - 1 - x1, height - 1 - y1) < 0 for x0, y0, x1, y1 in boxes):
        faces = [_within(face, camera.middle) for face in faces]
    measured: dict[str, Any] = {}
    for face in faces:
        for head in heads:
            for name, value in head(face, camera).items():
                measured.setdefault(name, []).append(value)
    measured = {name: np.array(values, np.float32) for name, values in measured.items()}
    return Faces(
        points=to_pairs(np.array([face.points for face in faces], np.complex64).reshape(n, scheme.n_points)),
        confidence=np.array([face.confidence for face in faces], np.float32),
        visibility=np.array([face.visibility for face in faces], np.float32).reshape(n, scheme.n_points),
        boxes=np.array(boxes, np.float32).reshape(n, 4),
        ids=np.array(ids, np.int64),
        scheme=scheme,
        mean=mean,
        **measured,
    )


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
