"""Fitted faces on their way to the user, for the aligner and the tracker alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Points, to_pairs
from facefit.geometry.similarity import Similarity
from facefit.model import Model
from facefit.picture import Picture
from facefit.results.faces import Faces

# A face's box reaches at least this far along its frame's axes, so that five points still get a face's box.
_CORE = 0.45


class Finding(NamedTuple):
    """One fitted face. points: (n_points,) in pixels. visibility: (n_points,)."""

    points: Points
    frame: Similarity
    confidence: float
    visibility: Floats

    def box(self) -> tuple[float, float, float, float]:
        (turn, centre), (x, y) = self.frame, np.sort(to_pairs(self.points).T)[:, [0, -1]].tolist()
        core = _CORE * max(abs(turn.real), abs(turn.imag))
        return (
            *(min(x[0], centre.real - core), min(y[0], centre.imag - core)),
            *(max(x[1], centre.real + core), max(y[1], centre.imag + core)),
        )


def collect(
    findings: Sequence[Finding], ids: Sequence[int], model: Model, picture: Picture, focal: float | None
) -> Faces:
    """Stack `findings`, with their boxes and head poses. Points off the picture are not visible."""
    n, n_points = len(findings), model.scheme.n_points
    points = np.array([finding.points for finding in findings], np.complex64).reshape(n, n_points)
    visibility = np.array([finding.visibility for finding in findings], np.float32).reshape(n, n_points)
    boxes, width, height = [finding.box() for finding in findings], picture.width, picture.height
    if any(min(x0, y0, width - 1 - x1, height - 1 - y1) < 0 for x0, y0, x1, y1 in boxes):
        offsets = points - complex(width - 1, height - 1) / 2
        visibility *= (np.abs(offsets.real) <= width / 2) & (np.abs(offsets.imag) <= height / 2)
    if model.head is None:
        pose: Floats = np.full((n, 6), np.nan, np.float32)
    else:
        pose = model.head.pose(points, picture.width, picture.height, focal)
    return Faces(
        points=to_pairs(points),
        confidence=np.array([finding.confidence for finding in findings], np.float32),
        visibility=visibility,
        boxes=np.array(boxes, np.float32).reshape(n, 4),
        pose=pose,
        ids=np.array(ids, np.int64),
        scheme=model.scheme,
        mean=model.cascade.mean,
    )
