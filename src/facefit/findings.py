"""Fitted faces on their way to the user, for the aligner and the tracker alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Points, to_pairs
from facefit.faces import Faces
from facefit.model import Model
from facefit.picture import Picture
from facefit.shape.similarity import Similarity

# A face's box holds its points and these, so that a scheme of five points still gets a box around the face.
_CORE = 0.45 * np.array([1, 1j, -1, -1j], np.complex64)


class Finding(NamedTuple):
    """One fitted face. points: (n_points,) in pixels. visibility: (n_points,)."""

    points: Points
    frame: Similarity
    confidence: float
    visibility: Floats

    def box(self) -> tuple[float, float, float, float]:
        outline = np.concatenate([self.points, self.frame(_CORE)])
        x, y = outline.real, outline.imag
        return x.min(), y.min(), x.max(), y.max()


def collect(
    findings: Sequence[Finding], ids: Sequence[int], model: Model, picture: Picture, focal: float | None
) -> Faces:
    """Stack `findings`, with their boxes and head poses. Points off the picture are not visible."""
    n, n_points = len(findings), model.scheme.n_points
    points = np.array([finding.points for finding in findings], np.complex64).reshape(n, n_points)
    visibility = np.array([finding.visibility for finding in findings], np.float32).reshape(n, n_points)
    offsets = points - complex(picture.width - 1, picture.height - 1) / 2
    visibility *= (np.abs(offsets.real) <= picture.width / 2) & (np.abs(offsets.imag) <= picture.height / 2)
    if model.head is None:
        pose: Floats = np.full((n, 6), np.nan, np.float32)
    else:
        pose = model.head.pose(points, picture.width, picture.height, focal)
    return Faces(
        points=to_pairs(points),
        confidence=np.array([finding.confidence for finding in findings], np.float32),
        visibility=visibility,
        boxes=np.array([finding.box() for finding in findings], np.float32).reshape(n, 4),
        pose=pose,
        ids=np.array(ids, np.int64),
        scheme=model.scheme,
        mean=model.cascade.mean,
    )
