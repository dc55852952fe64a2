"""Head pose in OpenFace 2's terms, in closed form.

The camera is at the origin; x runs right, y down and z away from it, in millimetres. A head's points X lie
at R X + T, where R = Rx(pitch) Ry(yaw) Rz(roll). With no rotation it faces the camera, upright.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats


class Camera(NamedTuple):
    """The point that the lens looks at, and its focal length, in pixels."""

    middle: complex
    focal: float

    @classmethod
    def of(cls, width: int, height: int, focal: float | None = None) -> Camera:
        """By default the focal length is OpenFace's guess: 500 at 640x480, which is a view 65° wide."""
        usual = 500 * (width / 640 + height / 480) / 2
        return cls(complex(width - 1, height - 1) / 2, focal or usual)

    def matrix(self) -> Floats:
        """(3, 3), the intrinsic matrix."""
        return np.array([[self.focal, 0, self.middle.real], [0, self.focal, self.middle.imag], [0, 0, 1]])


class Pose(NamedTuple):
    """pose: Tx, Ty, Tz, pitch, yaw, roll. view: those angles for a camera that looks at the head."""

    pose: tuple[float, ...]
    view: tuple[float, ...]


def pose_of(images: Sequence[complex], camera: Camera) -> Pose:
    """The pose that gives `images`, in pixels: of a millimetre along the head's axes, and of its centre.

    Seen along its own line of sight, a head is projected by a scaled rotation. So the camera is turned to
    look at the head, the nearest rotation is found there, and the turn is undone.
    """
    centre = (images[3] - camera.middle) / camera.focal
    cos = 1 / math.sqrt(1 + abs(centre) ** 2)
    lean = cos * centre  # The line of sight is (lean, cos).
    bend, spread = lean * lean / (2 + 2 * cos), (1 + cos) / 2
    # A flat sensor stretches what lies off its axis, and most along the radius.
    x, y, z = [cos / camera.focal * (spread * axis - bend * axis.conjugate()) for axis in images[:3]]
    # The nearest rows of a rotation, r1 + i r2, are those whose squares sum to 0.
    power, skew = abs(x) ** 2 + abs(y) ** 2 + abs(z) ** 2, x * x + y * y + z * z
    area = math.sqrt(max(power**2 - abs(skew) ** 2, 0))
    if not area > 1e-6 * power:
        return Pose((math.nan,) * 6, (math.nan,) * 3)
    scale = math.sqrt(power + area) / 2
    keep, mix = 2 * scale / area, skew / (2 * scale * area)
    x, y, z = axes = [keep * axis - mix * axis.conjugate() for axis in (x, y, z)]
    depths = (y.conjugate() * z).imag, (z.conjugate() * x).imag, (x.conjugate() * y).imag
    turned = [
        spread * axis - bend * axis.conjugate() + lean * depth
        for axis, depth in zip(axes, depths, strict=True)
    ]
    angles = _angles(turned, cos * depths[2] - (lean.conjugate() * z).real)
    return Pose((lean.real / scale, lean.imag / scale, cos / scale, *angles), _angles(axes, depths[2]))


def rotation_of(pitch: float, yaw: float, roll: float) -> Floats:
    """(3, 3): Rx(pitch) Ry(yaw) Rz(roll)."""
    (cx, cy, cz), (sx, sy, sz) = map(math.cos, (pitch, yaw, roll)), map(math.sin, (pitch, yaw, roll))
    return np.array(
        [
            [cy * cz, -cy * sz, sy],
            [cx * sz + sx * sy * cz, cx * cz - sx * sy * sz, -sx * cy],
            [sx * sz - cx * sy * cz, sx * cz + cx * sy * sz, cx * cy],
        ]
    )


def facing(x: float, y: float, z: float) -> Floats:
    """(3, 3): the least rotation that turns the camera to look at a point. Its columns are the new axes."""
    length = math.hypot(x, y, z)
    x, y, z = x / length, y / length, z / length
    skew = -x * y / (1 + z)
    return np.array([[1 - x * x / (1 + z), skew, x], [skew, 1 - y * y / (1 + z), y], [-x, -y, z]])


def _angles(axes: Sequence[complex], last: float) -> tuple[float, float, float]:
    """Pitch, yaw and roll, from a rotation's first two rows, as r1 + i r2, and the end of its third."""
    x, y, z = axes
    return (
        math.atan2(-z.imag, last),
        math.atan2(z.real, math.hypot(z.imag, last)),
        math.atan2(-y.real, x.real),
    )
