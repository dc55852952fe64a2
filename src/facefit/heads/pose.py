"""Head pose from the points."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from facefit.arrays import Floats, Points, expect_shape
from facefit.geometry.pose import pose_of
from facefit.geometry.similarity import Similarity, similarity_solver
from facefit.heads.base import ALWAYS, Subject


@dataclass(frozen=True, eq=False)
class RigidPose:
    """The pose in which an average head best matches the points.

    points: (n_points, 3), the head, in millimetres from its centre.
    solver: (n_points, 4). A shape times this gives the images of the head's three axes, then of its centre.
    """

    points: Floats
    solver: Floats
    measure: ClassVar[str] = ALWAYS

    def __post_init__(self) -> None:
        expect_shape("the head", self.points, None, 3)
        expect_shape("the head's solver", self.solver, len(self.points), 4)

    def __call__(self, subject: Subject) -> dict[str, tuple[float, ...]]:
        return pose_of(subject.face.points.dot(self.solver).tolist(), subject.camera)._asdict()


@dataclass(frozen=True, eq=False)
class RegressedPose:
    """A quadratic regression from the shape. It holds to full profile, where the outline is not rigid.

    mean: (n_points,), the shape that faces are aligned to.
    modes: (n_modes, 2 * n_points), the axes of an aligned shape whose products are inputs too.
    weights: (n_inputs, 8), from `inputs` to the images of the head's three axes, then of its centre.
    """

    mean: Points
    modes: Floats
    weights: Floats
    measure: ClassVar[str] = ALWAYS

    def __call__(self, subject: Subject) -> dict[str, tuple[float, ...]]:
        frame, inputs = self.inputs(subject.face.points)
        *axes, centre = inputs.dot(self.weights).view(np.complex64).tolist()
        return pose_of([*(frame.turn * axis for axis in axes), frame(centre)], subject.camera)._asdict()

    def inputs(self, points: Points) -> tuple[Similarity, Floats]:
        """The frame of (n_points,), and the terms of the regression: (2 * n_points + n_modes² + 1,)."""
        turn, shift = points.dot(self._solver).tolist()
        frame = Similarity(turn or 1, shift)
        offsets = (frame.inverse()(points) - self.mean).astype(np.complex64, copy=False).view(np.float32)
        along = self.modes.dot(offsets)
        return frame, np.concatenate([offsets, (along[:, None] * along).ravel(), (1,)], dtype=np.float32)

    @cached_property
    def _solver(self) -> Points:
        return similarity_solver(self.mean)
