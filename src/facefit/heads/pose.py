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
        linear, bias, quadratic = self._folded
        sums = subject.face.points.dot(linear)
        turn, shift = sums[:2].tolist()
        terms = (sums / (turn or 1)).real + bias
        along = terms[10:]
        x, y, z, centre = (terms[2:10] + along.dot(along.dot(quadratic))).view(complex).tolist()
        pose, view = pose_of((turn * x, turn * y, turn * z, turn * centre + shift), subject.camera)
        return {"pose": pose, "view": view}

    def inputs(self, points: Points) -> tuple[Similarity, Floats]:
        """The frame of (n_points,), and the terms of the regression: (2 * n_points + n_modes² + 1,)."""
        frame = Similarity.between(self.mean, points)
        offsets = (frame.inverse()(points) - self.mean).astype(np.complex64, copy=False).view(np.float32)
        along = self.modes.dot(offsets)
        return frame, np.concatenate([offsets, (along[:, None] * along).ravel(), (1,)], dtype=np.float32)

    @cached_property
    def _folded(self) -> tuple[Points, Floats, Floats]:
        """`inputs` and `weights` multiplied out, which takes far fewer calls for each face.

        A shape times the first gives its frame's turn and shift, and then sums whose real parts, over that
        turn and plus the second, are the 8 linear outputs and the modes. The third is (n_modes, n_modes, 8).
        """
        n_offsets, solver = 2 * len(self.mean), similarity_solver(self.mean.astype(complex))
        weights = np.c_[self.weights[:n_offsets], self.modes.T].astype(float)
        sums = weights[::2] - 1j * weights[1::2]
        bias = np.r_[0, 0, np.r_[self.weights[-1], np.zeros(len(self.modes))] - self.mean.dot(sums).real]
        quadratic = self.weights[n_offsets:-1].reshape(len(self.modes), len(self.modes), 8).astype(float)
        return np.c_[solver, sums - np.outer(solver[:, 1], sums.sum(axis=0))], bias, quadratic
