"""The result for one photo or frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from facefit.arrays import Floats, Integers, expect_shape
from facefit.shape.scheme import Scheme

# A face counts as found from this confidence up.
FOUND = 0.5


@dataclass(frozen=True, eq=False)
class Faces:
    """The n faces in a picture; n is 0 if there are none.

    points: (n, n_points, 2) as x, y. The top-left pixel's centre is (0, 0).
    confidence: (n,), the probability that the points lie well on a face.
    visibility: (n, n_points), the probability that each point can be seen.
    boxes: (n, 4) as x0, y0, x1, y1.
    pose: (n, 6) as Tx, Ty, Tz in millimetres and pitch, yaw, roll in radians; NaN if the model has no head.
    ids: (n,). In a video, an id stays with its face.
    """

    points: Floats
    confidence: Floats
    visibility: Floats
    boxes: Floats
    pose: Floats
    ids: Integers
    scheme: Scheme

    def __post_init__(self) -> None:
        n, n_points = len(self.points), self.scheme.n_points
        expect_shape("points", self.points, n, n_points, 2)
        expect_shape("confidence", self.confidence, n)
        expect_shape("visibility", self.visibility, n, n_points)
        expect_shape("boxes", self.boxes, n, 4)
        expect_shape("pose", self.pose, n, 6)
        expect_shape("ids", self.ids, n)

    def __len__(self) -> int:
        return len(self.points)

    @property
    def seen(self) -> NDArray[np.bool_]:
        """(n, n_points): whether each point is more likely visible than not, on a face that was found."""
        return (self.visibility >= FOUND) & (self.confidence >= FOUND)[:, None]
