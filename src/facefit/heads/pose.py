"""Head pose from the points."""

from collections.abc import Sequence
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
        return _poses(subjects.fits.points.dot(self.solver).tolist(), subjects.camera)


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
        images = terms.dot(self._weights).view(np.complex64).tolist()
        in_pixels = [
            (turn * x, turn * y, turn * z, turn * centre + shift)
            for (turn, shift), (x, y, z, centre) in zip(transforms.tolist(), images, strict=True)
        ]
        return _poses(in_pixels, subjects.camera)

    def inputs(self, points: Points) -> tuple[Transforms, Floats]:
        """The transforms of (n, n_points), and the regression's terms: (n, 2 * n_points + n_modes² + 1)."""
        transforms = points.dot(self._solver)
        offsets = (unapply(transforms, points) - self.mean[None]).view(np.float32)
        along = offsets.dot(self.modes.T)
        products = (along[:, :, None] * along[:, None]).reshape(len(points), -1)
        ones = np.array([[1]] * len(points), np.float32)
        return transforms, np.concatenate([offsets, products, ones], axis=1)

    @cached_property
    def _solver(self) -> Points:
        return similarity_solver(self.mean)

    @cached_property
    def _weights(self) -> Floats:
        return self.weights.astype(np.float32)


def _poses(images: Sequence[Sequence[complex]], camera: Camera) -> dict[str, Floats]:
    """images: for each face, as `pose_of` takes them."""
    poses, views = zip(*[pose_of(own, camera) for own in images], strict=True)
    return {"pose": np.array(poses, np.float32), "view": np.array(views, np.float32)}
