"""Where each eye looks."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from facefit.arrays import Floats, Points, to_points
from facefit.geometry.pose import Camera, facing
from facefit.heads.base import Subjects
from facefit.heads.features import EYES, MIRROR, Features, read_eyes
from facefit.heads.perceptron import Linear, run_layers

_SEEN = np.array([np.arange(70), MIRROR[:70]])  # By each eye: the face's points, and its own iris.


@dataclass(frozen=True, eq=False)
class GazeHead:
    """One perceptron serves each eye by itself, the left one in a mirror. It follows the head of the irises.

    layers: from `inputs` to the x and y of a unit vector, seen along the line of sight, the face upright.
    """

    features: Features
    layers: tuple[Linear, ...]
    measure: ClassVar[str] = "gaze"

    def __call__(self, subjects: Subjects) -> dict[str, Floats]:
        if EYES not in subjects.fits.regions:
            return {}
        transforms, shapes = self.features.align(subjects)
        outputs = run_layers(self.layers, inputs(shapes, read_eyes(subjects.fits)))
        gaze = []
        for (turn, place), (right, left) in zip(
            transforms.tolist(), to_points(outputs).tolist(), strict=True
        ):
            roll = turn / abs(turn)
            gaze.append(
                [to_camera(roll * look, place, subjects.camera) for look in (right, -left.conjugate())]
            )
        # An eye whose iris is unknown has no gaze.
        return {"gaze": np.where(np.isnan(subjects.measured["irises"]), np.nan, gaze)}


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
