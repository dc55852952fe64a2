"""What gaze and expression are read from: the points, the irises, and what the regions' networks saw."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facefit.arrays import Floats, Points, expect_shape
from facefit.cascade.regions import FittedFace, middle
from facefit.descriptors.base import Descriptor, View
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.similarity import Similarity, similarity_solver
from facefit.picture import Picture

REGIONS = ("right_eye", "left_eye", "mouth")  # The left eye's stage sees it in a mirror.
# After the 68 points come the outer and inner edges of the right iris, and then of the left.
MIRROR = np.array([*IBUG_68.mirror, 70, 71, 68, 69])
_BROWS = slice(17, 28)  # With the top of the nose, where a frown shows.


@dataclass(frozen=True, eq=False)
class Features:
    """mean: (68,), the shape that faces are aligned to.

    descriptor: looks at the brows, which have no region.
    brow_frame: (2,), the turn and shift of that look, in face coordinates.
    """

    mean: Points
    descriptor: Descriptor
    brow_frame: Points

    def __post_init__(self) -> None:
        expect_shape("the features' mean shape", self.mean, IBUG_68.n_points)

    def shape(self, face: FittedFace) -> tuple[Similarity, Points]:
        """The face's frame, and its points and irises in pixels, (72,). It must have every region."""
        eyes = (face.regions[name] for name in REGIONS[:2])
        irises = [eye.extra + middle(face.points[eye.indices]) for eye in eyes]
        frame = Similarity(*face.points.dot(self._solver).tolist())
        return frame, np.concatenate([face.points, *irises], dtype=np.complex64)

    def eyes(self, face: FittedFace, points: Points) -> list[Floats]:
        """The right eye's features, and the left one's as in a mirror. points: from `shape`."""
        right, left = (face.regions[name] for name in REGIONS[:2])
        return [
            _read(right.view, points[[*right.indices.tolist(), 68, 69]]),
            _read(left.view, points[[*left.indices.tolist(), 70, 71]], mirrored=True),
        ]

    def blocks(
        self, face: FittedFace, picture: Picture, mirrored: bool = False, brows: Floats | None = None
    ) -> list[Floats]:
        """The aligned shape as x, y, x, y...; and the features of the eyes, the mouth and the brows.

        mirrored: those of the face's mirror image, which takes another look at the mouth.
        brows: an earlier frame's features, which save that look.
        """
        (frame, points), mouth = self.shape(face), face.regions["mouth"]
        shape, eyes, lips = frame.inverse()(points), self.eyes(face, points), mouth.view
        if mirrored:
            shape, eyes, points = -shape[MIRROR].conj(), eyes[::-1], points[MIRROR]
            lips = lips.descriptor.look(picture, lips.frame, mirrored)
        if brows is None:
            place = frame.after(Similarity(*self.brow_frame.tolist()))
            brows = _read(self.descriptor.look(picture, place, mirrored), points[_BROWS], mirrored)
        return [shape.view(np.float32), *eyes, _read(lips, points[mouth.indices], mirrored), brows]

    @cached_property
    def _solver(self) -> Points:
        return similarity_solver(self.mean)


def has_regions(face: FittedFace) -> bool:
    """A small face has none."""
    return all(name in face.regions for name in REGIONS)


def _read(view: View, points: Points, mirrored: bool = False) -> Floats:
    """The view's summary, and its map around `points`, which are in pixels."""
    shape = view.frame.inverse()(points)
    return np.concatenate([view.summary, view.sample(-shape.conj() if mirrored else shape).ravel()])
