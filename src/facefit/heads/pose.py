"""Head pose from the points."""

from dataclasses import dataclass

from facefit.arrays import Floats, expect_shape
from facefit.cascade.regions import FittedFace
from facefit.geometry.pose import Camera, pose_of


@dataclass(frozen=True, eq=False)
class RigidPose:
    """The pose in which an average head best matches the points.

    points: (n_points, 3), the head, in millimetres from its centre.
    solver: (n_points, 4). A shape times this gives the images of the head's three axes, then of its centre.
    """

    points: Floats
    solver: Floats

    def __post_init__(self) -> None:
        expect_shape("the head", self.points, None, 3)
        expect_shape("the head's solver", self.solver, len(self.points), 4)

    def __call__(self, face: FittedFace, camera: Camera) -> dict[str, tuple[float, ...]]:
        return pose_of(face.points.dot(self.solver).tolist(), camera)._asdict()
