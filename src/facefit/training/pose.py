"""Learning an average 3-D head from 2-D shapes alone."""

import math

import numpy as np

from facefit.arrays import Floats, Points
from facefit.geometry.pca import principal_components
from facefit.geometry.shape_model import align_shapes, procrustes_mean
from facefit.heads.pose import RigidPose

# The side of an average adult's face box. It puts the outer eye corners 90 mm apart.
FACE_MILLIMETRES = 150.0

_FEWEST_SHAPES = 20
_LABEL_NOISE = 0.005  # In face coordinates.
# Points further than this from the midline are on the outline, which does not narrow as the head turns.
_OUTLINE = 0.4
_DEEPEST = 0.85  # From the tip of the nose to the ears is about 0.65.
# On a flatter head, an error of one millimetre in the points would pass for a larger turn than this.
_MOST_RADIANS_PER_MILLIMETRE = math.radians(4)


def learn_rigid_pose(shapes: Points, mirror: tuple[int, ...]) -> RigidPose | None:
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
        x_axes = spans[:, inner] @ _reweighted_solver(spans[:, inner], x[inner, None])
        z = _depths(midpoints / x_axes, x, y)
    if z is None:
        return None
    points = FACE_MILLIMETRES * np.column_stack([x, y, z])
    solver = _reweighted_solver(shapes, np.column_stack([points, np.ones_like(x)]))
    if np.ptp(z) > _DEEPEST or np.linalg.norm(solver[:, :3], axis=0).max() > _MOST_RADIANS_PER_MILLIMETRE:
        return None
    return RigidPose(points.astype(np.float32), solver.astype(np.float32))


def _depths(midpoints: Points, x: Floats, y: Floats) -> Floats | None:
    """Each point's z. midpoints: (n_shapes, n_points), with each face's x axis scaled and rolled onto 1."""
    heights = midpoints.imag @ y / (y @ y)
    sideways = midpoints.real / heights[:, None]  # sin(yaw) z
    if not (np.isfinite(sideways).all() and sideways.any()):
        return None
    z = principal_components(sideways, 1).axes[0]
    relief = z - y * (z @ y) / (y @ y)  # Without the part that pitch could mimic.
    # A face's width is cos(yaw), so its square falls with the square of the shift, at a rate set by depth.
    slope, standard_error = _slope((sideways @ relief / (relief @ z)) ** 2, heights**-2)
    # The same pictures would come from a hollow mask. Of a face, the middle is the nearest part.
    bulge = np.corrcoef(z, np.abs(x))[0, 1]
    if not (-slope > 3 * standard_error and abs(bulge) > 0.3):
        return None
    return np.sign(bulge) * z / math.sqrt(-slope)


def _slope(cause: Floats, effect: Floats) -> tuple[float, float]:
    """A least-squares line's slope, and its standard error."""
    cause, effect = cause - cause.mean(), effect - effect.mean()
    slope = cause @ effect / (cause @ cause)
    return float(slope), float(np.std(effect - slope * cause) / np.linalg.norm(cause))


def _reweighted_solver(shapes: Points, basis: Floats) -> Floats:
    """Least squares for shapes ≈ coefficients @ basisᵀ, as a matrix like `basis`, (n_points, n_coefficients).

    Points count less the larger their residuals are, as those of the jaw line and the lips are.
    """
    weights = np.ones(len(basis))
    for _ in range(5):
        solver = np.linalg.pinv(basis * weights[:, None]).T * weights[:, None]
        variances = np.mean(np.abs(shapes - shapes @ solver @ basis.T) ** 2, axis=0)
        weights = (variances + _LABEL_NOISE**2) ** -0.6
    return solver
