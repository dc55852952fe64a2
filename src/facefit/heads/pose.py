"""Head pose from the points."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from facefit.arrays import Floats, Points, expect_shape
from facefit.geometry.pose import Camera, pose_of
from facefit.geometry.similarity import similarity_solver
from facefit.geometry.transforms import Transforms, unapply
from facefit.heads.base import ALWAYS, Subjects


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

    def __call__(self, subjects: Subjects) -> dict[str, Floats]:
        return _poses(subjects.fits.points.dot(self.solver), subjects.camera)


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

    def __call__(self, subjects: Subjects) -> dict[str, Floats]:
        transforms, terms = self.inputs(subjects.fits.points)
        images = np.vecmat(terms, self._weights).view(np.complex64) * transforms[:, :1]
        images[:, 3] += transforms[:, 1]
        return _poses(images, subjects.camera)

    def inputs(self, points: Points) -> tuple[Transforms, Floats]:
        """The transforms of (n, n_points), and the regression's terms: (n, 2 * n_points + n_modes² + 1)."""
        transforms = points.dot(self._solver)
        offsets = (unapply(transforms, points) - self.mean).view(np.float32)
        along = np.matvec(self.modes, offsets)
        products = along[:, :, None] * along[:, None]
        terms = np.ones((len(points), offsets.shape[1] + products[0].size + 1), np.float32)
        terms[:, : offsets.shape[1]] = offsets
        terms[:, offsets.shape[1] : -1] = products.reshape(len(points), -1)
        return transforms, terms

    @cached_property
    def _solver(self) -> Points:
        return similarity_solver(self.mean)

    @cached_property
    def _weights(self) -> Floats:
        return self.weights.astype(np.float32)


def _poses(images: Points, camera: Camera) -> dict[str, Floats]:
    """images: (n, 4), as `pose_of` takes each row."""
    poses = [pose_of(row, camera) for row in images.tolist()]
    values = np.array([pose + view for pose, view in poses], np.float32)
    return {"pose": values[:, :6], "view": values[:, 6:]}
