"""What gaze and expression are read from: the points, the irises, and what the networks saw around them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Points, expect_shape
from facefit.cascade.regions import FittedFace
from facefit.descriptors.base import View
from facefit.descriptors.learned import Learned
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.similarity import Similarity, similarity_solver
from facefit.heads.base import Subject

REGIONS = ("right_eye", "left_eye", "mouth")  # The left eye's stage sees it in a mirror.
BLOCKS = ("shape", *REGIONS, "upper_face", "lower_face", "summary")
# After the 68 points come the outer and inner edges of the right iris, and then of the left.
MIRROR = np.array([*IBUG_68.mirror, 70, 71, 68, 69])
# Where the whole face's map is read: the brows and the eyes' corners; and the jaw, the nose and the lips.
UPPER_FACE, LOWER_FACE = np.r_[17:28, 36, 39, 42, 45], np.r_[0:17:2, 30, 31, 33, 35, 48, 51, 54, 57, 62, 66]


class Aligned(NamedTuple):
    """shape: (72,), in the coordinates of `frame`. An iris's edges count from the middle of its eye."""

    frame: Similarity
    shape: Points


@dataclass(frozen=True, eq=False)
class Features:
    """mean: (68,), the shape that faces are aligned to. descriptor: of the whole face."""

    mean: Points
    descriptor: Learned

    def __post_init__(self) -> None:
        expect_shape("the features' mean shape", self.mean, IBUG_68.n_points)

    def align(self, subject: Subject) -> Aligned:
        """The face must have every region."""
        if (aligned := subject.shared.get(Aligned)) is None:
            points, regions = subject.face.points, subject.face.regions
            frame = Similarity(*points.dot(self._solver).tolist())
            parts = points - frame.shift, regions["right_eye"].extra, regions["left_eye"].extra
            shape = np.concatenate(parts, dtype=np.complex64) * (1 / frame.turn)
            aligned = subject.shared[Aligned] = Aligned(frame, shape)
        return aligned

    def blocks(self, subject: Subject, mirrored: bool = False) -> list[Floats]:
        """One vector for each of `BLOCKS`. The face's view must be of this picture.

        mirrored: those of the face's mirror image, which takes another look at the mouth and the whole face.
        """
        face, picture, (frame, shape) = subject.face, subject.picture, self.align(subject)
        mouth, eyes, points = face.regions["mouth"], read_eyes(face), face.points
        lips, whole = mouth.view, face.view
        if mirrored:
            shape, eyes, points = -shape[MIRROR].conj(), eyes[::-1], points[MIRROR[:68]]
            lips = lips.descriptor.look(picture, lips.frame, mirrored)
        if mirrored or not self._reads(whole):
            whole = self.descriptor.look(picture, frame, mirrored)
        return [
            shape.view(np.float32),
            *eyes,
            np.concatenate([lips.summary, _sample(lips, points[mouth.indices].tolist(), mirrored)]),
            *(_sample(whole, points[part].tolist(), mirrored) for part in (UPPER_FACE, LOWER_FACE)),
            whole.summary,
        ]

    def _reads(self, view: View) -> bool:
        """Whether `view` is the descriptor's. A model that a user has trained may fit with another."""
        other = view.descriptor
        return isinstance(other, Learned) and other.network.graph == self.descriptor.network.graph

    @cached_property
    def _solver(self) -> Points:
        return similarity_solver(self.mean)


def has_regions(face: FittedFace) -> bool:
    """A small face has none."""
    return all(map(face.regions.__contains__, REGIONS))


def read_eyes(face: FittedFace) -> list[Floats]:
    """Each eye's summary, and its map around its points and iris. The left one is read as in a mirror."""
    features = []
    for name, mirrored in ("right_eye", False), ("left_eye", True):
        eye = face.regions[name]
        points = face.points[eye.indices].tolist()
        centre = sum(points) / len(points)
        points += [centre + edge for edge in eye.extra.tolist()]
        features.append(np.concatenate([eye.view.summary, _sample(eye.view, points, mirrored)]))
    return features


def _sample(view: View, points: list[complex], mirrored: bool) -> Floats:
    """The view's map around `points`, which are in pixels. For so few, Python is quicker than NumPy."""
    turn, shift = view.frame
    shape = [(point - shift) / turn for point in points]
    shape = [-point.conjugate() for point in shape] if mirrored else shape
    return view.sample(np.array(shape, np.complex64)).ravel()
