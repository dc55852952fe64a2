"""What gaze and expression are read from: the points, the irises, and what the networks saw around them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from facefit.arrays import Bools, Floats, Points, expect_shape
from facefit.cascade.fits import Fits
from facefit.descriptors.base import Views
from facefit.descriptors.learned import Learned
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.similarity import similarity_solver
from facefit.geometry.transforms import Transforms, unapply
from facefit.heads.base import Subjects
from facefit.picture import Picture

EYES, MOUTH = ("right_eye", "left_eye"), ("mouth",)  # The keys of `Fits.regions`.
REGIONS = (*EYES, *MOUTH)
_MIRRORED_EYES = np.array([[False], [True]])  # The eyes' stage sees the left one in a mirror.
BLOCKS = ("shape", *REGIONS, "upper_face", "lower_face", "summary")
# After the 68 points come the outer and inner edges of the right iris, and then of the left.
MIRROR = np.array([*IBUG_68.mirror, 70, 71, 68, 69])
# Where the whole face's map is read: the brows and the eyes' corners; and the jaw, the nose and the lips.
UPPER_FACE, LOWER_FACE = np.r_[17:28, 36, 39, 42, 45], np.r_[0:17:2, 30, 31, 33, 35, 48, 51, 54, 57, 62, 66]


class Aligned(NamedTuple):
    """shapes: (n, 72), in the coordinates of `transforms`. An iris's edges count from its eye's middle."""

    transforms: Transforms
    shapes: Points


@dataclass(frozen=True, eq=False)
class Features:
    """mean: (68,), the shape that faces are aligned to. descriptor: of the whole face."""

    mean: Points
    descriptor: Learned

    def __post_init__(self) -> None:
        expect_shape("the features' mean shape", self.mean, IBUG_68.n_points)

    def align(self, subjects: Subjects) -> Aligned:
        """The faces must have regions."""
        if Aligned not in subjects.shared:
            fits = subjects.fits
            transforms = fits.points.dot(self._solver)
            irises = fits.regions[EYES].extra.reshape(len(transforms), -1)
            shapes = np.concatenate([fits.points - transforms[:, 1:], irises], axis=1) / transforms[:, :1]
            subjects.shared[Aligned] = Aligned(transforms, shapes)
        aligned: Aligned = subjects.shared[Aligned]
        return aligned

    def blocks(self, picture: Picture, fits: Fits, aligned: Aligned, mirrored: bool = False) -> list[Floats]:
        """For each of `BLOCKS`, a row for each face. This runs the whole face's network.

        mirrored: those of the faces' mirror images, which takes another look at the mouth too.
        """
        n_faces = len(fits.points)
        mouth = fits.regions[MOUTH]
        shapes, points, eyes, lips = aligned.shapes, fits.points, read_eyes(fits), mouth.views
        if mirrored:
            shapes = -shapes.take(MIRROR, axis=1).conj()
            points = points.take(MIRROR[:68], axis=1)
            eyes = eyes[:, ::-1]
            lips = lips.descriptor.look(picture, lips.transforms[:, 0], [True] * n_faces)
        whole = self.descriptor.look(picture, aligned.transforms, [mirrored] * n_faces)
        lip_samples = _sample(lips, points.take(mouth.layout.indices[0], axis=1), mirrored)
        return [
            shapes.view(np.float32),
            eyes[:, 0],
            eyes[:, 1],
            np.concatenate([lips.summaries.reshape(n_faces, -1), lip_samples], axis=1),
            _sample(whole, points[:, UPPER_FACE], mirrored),
            _sample(whole, points[:, LOWER_FACE], mirrored),
            whole.summaries,
        ]

    @cached_property
    def _solver(self) -> Points:
        return similarity_solver(self.mean)


def read_eyes(fits: Fits) -> Floats:
    """(n, 2, size): each eye's summary, and its map around its points and iris. The left is mirrored."""
    eyes = fits.regions[EYES]
    lids = fits.points.take(eyes.layout.indices, axis=1)
    irises = eyes.extra + eyes.layout.middles(fits.points)[..., None]
    samples = _sample(eyes.views, np.concatenate([lids, irises], axis=-1), _MIRRORED_EYES)
    return np.concatenate([eyes.views.summaries, samples], axis=-1)


def _sample(views: Views, points: Points, mirrored: bool | Bools) -> Floats:
    """Each view's map around its `points`, (..., n_points) in pixels, as one row."""
    shapes = unapply(views.transforms.reshape(*points.shape[:-1], 2), points)
    np.negative(shapes.real, out=shapes.real, where=mirrored)
    return views.sample(shapes).reshape(*points.shape[:-1], -1)
