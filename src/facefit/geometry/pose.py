"""Head pose in OpenFace 2's terms, in closed form, from a 3-D head that is learned from 2-D shapes.

The camera is at the origin; x runs right, y down and z away from it, in millimetres. A head's points X lie
at R X + T, where R = Rx(pitch) Ry(yaw) Rz(roll). With no rotation it faces the camera, upright.
"""

import math
from dataclasses import dataclass

import numpy as np

from facefit.arrays import Floats, Points, expect_shape
from facefit.geometry.shape_model import align_shapes, procrustes_mean

# The side of an average adult's face box. It puts the outer eye corners 90 mm apart.
FACE_MILLIMETRES = 150.0

_FEWEST_SHAPES = 20
_LABEL_NOISE = 0.005  # In face coordinates.
# Points further than this from the midline are on the outline, which does not narrow as the head turns.
_OUTLINE = 0.4
_DEEPEST = 0.85  # From the tip of the nose to the ears is about 0.65.
# On a flatter head, an error of one millimetre in the points would pass for a larger turn than this.
_MOST_RADIANS_PER_MILLIMETRE = math.radians(4)


@dataclass(frozen=True, eq=False)
class Head:
    """An average head.

    points: (n_points, 3), in millimetres from their centre.
    solver: (n_points, 4). A shape times this gives the images of the head's three axes, then of its centre.
    """

    points: Floats
    solver: Floats

    def __post_init__(self) -> None:
        expect_shape("the head", self.points, None, 3)
        expect_shape("the head's solver", self.solver, len(self.points), 4)

    def pose(self, shapes: Points, width: int, height: int, focal: float | None = None) -> Floats:
        """(n, n_points) in a picture's pixels -> (n, 6): Tx, Ty, Tz, pitch, yaw, roll."""
        focal = focal or usual_focal(width, height)
        middle = complex(width - 1, height - 1) / 2
        poses = [
            _pose((x / focal, y / focal, z / focal), (centre - middle) / focal)
            for x, y, z, centre in (shapes @ self.solver).tolist()
        ]
        return np.array(poses, np.float32).reshape(-1, 6)


def usual_focal(width: int, height: int) -> float:
    """OpenFace's guess, in pixels: 500 at 640x480, which is a view 65° wide."""
    return 500 * (width / 640 + height / 480) / 2


def _pose(axes: tuple[complex, complex, complex], centre: complex) -> tuple[float, ...]:
    """The pose that projects the head's axes and centre as given, for a focal length of 1.

    Seen along its own line of sight, a head is projected by a scaled rotation. So the camera is turned to
    look at the head, the nearest rotation is found there, and the turn is undone.
    """
    cos = 1 / math.sqrt(1 + abs(centre) ** 2)
    lean = cos * centre  # The line of sight is (lean, cos).
    bend, spread = lean * lean / (2 + 2 * cos), (1 + cos) / 2
    # A flat sensor stretches what lies off its axis, and most along the radius.
    x, y, z = (cos * (spread * axis - bend * axis.conjugate()) for axis in axes)
    # The nearest rows of a rotation, r1 + i r2, are those whose squares sum to 0.
    power, skew = abs(x) ** 2 + abs(y) ** 2 + abs(z) ** 2, x * x + y * y + z * z
    area = math.sqrt(max(power**2 - abs(skew) ** 2, 0))
    if not area > 1e-6 * power:
        return (math.nan,) * 6
    scale = math.sqrt(power + area) / 2
    keep, mix = 2 * scale / area, skew / (2 * scale * area)
    x, y, z = (keep * axis - mix * axis.conjugate() for axis in (x, y, z))
    depths = (y.conjugate() * z).imag, (z.conjugate() * x).imag, (x.conjugate() * y).imag
    x, y, back = (
        spread * axis - bend * axis.conjugate() + lean * depth
        for axis, depth in zip((x, y, z), depths, strict=True)
    )
    back_depth = cos * depths[2] - (lean.conjugate() * z).real
    pitch = math.atan2(-back.imag, back_depth)
    yaw = math.atan2(back.real, math.hypot(back.imag, back_depth))
    return lean.real / scale, lean.imag / scale, cos / scale, pitch, yaw, math.atan2(-y.real, x.real)


def learn_head(shapes: Points, mirror: tuple[int, ...]) -> Head | None:
    """The average head behind photographed `shapes`, (n_shapes, n_points), roughly in face coordinates.

    A head is symmetric, so each mirror pair spans its x axis, and the pairs' midpoints lie in one plane. A
    turn shifts those sideways in proportion to their depth, and narrows the face, which sets the scale.
    None if the scheme is not symmetric, is mostly outline, is too flat, or was not seen from enough sides.
    """
    if len(shapes) < _FEWEST_SHAPES or mirror in ((), tuple(range(len(mirror)))):
        return None
    shapes = align_shapes(shapes.astype(np.complex128), procrustes_mean(shapes))
    shapes -= shapes.mean(axis=1, keepdims=True)
    spans, midpoints = (shapes - shapes[:, mirror]) / 2, (shapes + shapes[:, mirror]) / 2
    x, y = spans.real.mean(axis=0), midpoints.imag.mean(axis=0)
    inner = np.abs(x) < _OUTLINE
    if inner.mean() < 0.5:
        return None
    with np.errstate(all="ignore"):  # Points that are no head's fail the checks below.
        x_axes = spans[:, inner] @ _steady_solver(spans[:, inner], x[inner, None])
        z = _depths(midpoints / x_axes, x, y)
    if z is None:
        return None
    points = FACE_MILLIMETRES * np.column_stack([x, y, z])
    solver = _steady_solver(shapes, np.column_stack([points, np.ones_like(x)]))
    if np.ptp(z) > _DEEPEST or np.linalg.norm(solver[:, :3], axis=0).max() > _MOST_RADIANS_PER_MILLIMETRE:
        return None
    return Head(points.astype(np.float32), solver.astype(np.float32))


def _depths(midpoints: Points, x: Floats, y: Floats) -> Floats | None:
    """Each point's z. midpoints: (n_shapes, n_points), with each face's x axis scaled and rolled onto 1."""
    heights = midpoints.imag @ y / (y @ y)
    sideways = midpoints.real / heights[:, None]  # sin(yaw) z
    if not np.isfinite(sideways).all():
        return None
    z = np.linalg.svd(sideways, full_matrices=False)[2][0]
    relief = z - y * (z @ y) / (y @ y)  # Without the part that pitch could mimic.
    # A face's width is cos(yaw), so its square falls with the square of the shift, at a rate set by depth.
    slope, doubt = _slope((sideways @ relief / (relief @ z)) ** 2, heights**-2)
    # The same pictures would come from a hollow mask. Of a face, the middle is the nearest part.
    bulge = np.corrcoef(z, np.abs(x))[0, 1]
    if not (-slope > 3 * doubt and abs(bulge) > 0.3):
        return None
    return np.sign(bulge) * z / math.sqrt(-slope)


def _slope(cause: Floats, effect: Floats) -> tuple[float, float]:
    """A least-squares line's slope, and its standard error."""
    cause, effect = cause - cause.mean(), effect - effect.mean()
    slope = cause @ effect / (cause @ cause)
    return slope, np.std(effect - slope * cause) / np.linalg.norm(cause)


def _steady_solver(shapes: Points, basis: Floats) -> Floats:
    """Least squares for shapes ≈ coefficients @ basisᵀ, as a matrix like `basis`, (n_points, n_coefficients).

    Points count less the more they stray, as the jaw line and the lips do.
    """
    weights = np.ones(len(basis))
    for _ in range(5):
        solver = np.linalg.pinv(basis * weights[:, None]).T * weights[:, None]
        strays = np.mean(np.abs(shapes - shapes @ solver @ basis.T) ** 2, axis=0)
        weights = (strays + _LABEL_NOISE**2) ** -0.6
    return solver
