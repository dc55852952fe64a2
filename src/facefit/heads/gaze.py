"""Where each eye looks."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from facefit.arrays import Floats, Points
from facefit.geometry.pose import Camera, facing
from facefit.heads.base import Subject
from facefit.heads.features import MIRROR, Features, has_regions, read_eyes
from facefit.heads.perceptron import Linear, run_layers

_UNKNOWN = (math.nan,) * 3
_SEEN = np.array([np.arange(70), MIRROR[:70]])  # By each eye: the face's points, and its own iris.


@dataclass(frozen=True, eq=False)
class GazeHead:
    """One perceptron serves each eye by itself, the left one in a mirror. It follows the head of the irises.

    layers: from `inputs` to the x and y of a unit vector, seen along the line of sight, the face upright.
    """

    features: Features
    layers: tuple[Linear, ...]
    measure: ClassVar[str] = "gaze"

    def __call__(self, subject: Subject) -> dict[str, list[tuple[float, ...]]]:
        face = subject.face
        if not has_regions(face):
            return {"gaze": [_UNKNOWN, _UNKNOWN]}
        frame, shape = self.features.align(subject)
        values = inputs(shape, np.array(read_eyes(face)))
        right, left = run_layers(self.layers, values).view(np.complex64).ravel().tolist()
        roll, place = frame.turn / frame.size, frame.shift
        return {
            "gaze": [
                to_camera(roll * look, place, subject.camera) if math.isfinite(iris[0]) else _UNKNOWN
                for look, iris in zip((right, -left.conjugate()), subject.measured["irises"], strict=True)
            ]
        }


def inputs(shape: Points, eyes: Floats) -> Floats:
    """The aligned shape, (..., 72), and the eyes' features, (..., 2, n) -> (..., 2, 140 + n)."""
    seen = shape.take(_SEEN, axis=-1).view(np.float32)
    seen[..., 1, ::2] *= -1
    return np.concatenate([seen, eyes], axis=-1)


def to_camera(look: complex, place: complex, camera: Camera) -> tuple[float, float, float]:
    """The unit vector, along the camera's axes, whose part across the line of sight to `place` is `look`."""
    look /= max(abs(look), 1)
    back, centre = -math.sqrt(max(1 - abs(look) ** 2, 0)), place - camera.middle
    x, y, z = facing(centre.real, centre.imag, camera.focal).dot((look.real, look.imag, back)).tolist()
    return x, y, z
