"""A Kalman filter over the modes of each face's shape. `project_out.fit_pixels` is its update from pixels."""

from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Points
from facefit.geometry.transforms import Transforms, unapply
from facefit.tracking.following.parts import REACH, Parts

FIT_ERROR = 0.003  # How far the cascade's fit of a clear frame scatters, in face sizes.
DETAIL = 0.002  # From this gap up, in face sizes, an eye or the mouth has moved.
_JUMP = 4 * REACH  # A face that moves further in one frame has jumped, and is not expected to go on.


class Estimates(NamedTuple):
    """shapes: (n, n_points), in the crops' face coordinates. covariances: (n, n_modes, n_modes)."""

    shapes: Points
    covariances: Floats


class Motions(NamedTuple):
    """The filter's state after a frame.

    points: (n, n_points), in pixels. transforms: (n, 2), of those. velocities: (n, 2), of these, per second.
    """

    points: Points
    transforms: Transforms
    velocities: Transforms
    covariances: Floats

    @classmethod
    def at_rest(cls, points: Points, transforms: Transforms, parts: Parts) -> Motions:
        covariance = FIT_ERROR**2 * np.eye(len(parts.modes), dtype=np.float32)
        covariances = np.tile(covariance, (len(points), 1, 1))
        return cls(points.copy(), transforms.copy(), np.zeros_like(transforms), covariances)

    def after(self, points: Points, transforms: Transforms, covariances: Floats, elapsed: float) -> Motions:
        """The state `elapsed` seconds later, when the faces have come to these places."""
        velocities = (transforms - self.transforms) / elapsed
        return Motions(points.copy(), transforms.copy(), velocities, covariances)


def predict(motions: Motions, elapsed: float, parts: Parts) -> tuple[Transforms, Estimates]:
    """Where each face's velocity takes it, and its shape in the coordinates of that place."""
    steps = motions.velocities * elapsed
    lengths = np.abs(steps / motions.transforms[:, :1])
    steps *= lengths[:, :1] + lengths[:, 1:] < _JUMP
    shapes = unapply(motions.transforms, motions.points)
    return motions.transforms + steps, Estimates(shapes, motions.covariances + parts.motion * elapsed)


def fit_points(priors: Estimates, measured: Points, trust: Floats, parts: Parts) -> Estimates:
    """The update from the cascade's shapes, along the modes.

    trust: (n, n_points), the share of a clear fit's precision that each point has.
    """
    precisions = trust.repeat(2, axis=1) / (trust.shape[1] * FIT_ERROR**2)
    weighted = parts.modes * precisions[:, None]
    gains = priors.covariances @ (weighted @ parts.modes.T) + parts.identity
    covariances = np.linalg.solve(gains, priors.covariances)
    gaps = (measured - priors.shapes).view(np.float32)
    parameters = np.matvec(covariances, np.matvec(weighted, gaps))
    return Estimates(parts.moved(priors.shapes, parameters), covariances)


def close_gaps(
    shapes: Points, measured: Points, trust: Floats | float, weights: Floats | float, parts: Parts
) -> Points:
    """Take in what the modes cannot: by halves, but at once where an eye or the mouth has moved.

    No pixels undo such a move, so it needs far more trust than one along the modes.
    weights: (n, 1), the frames that each fit stands for.
    """
    gaps = measured - shapes
    nearby = np.square(np.abs(gaps)).dot(parts.around_details)
    odds = (nearby / DETAIL**2 + weights) * (trust * trust * trust)
    return measured - gaps / (1 + odds)
