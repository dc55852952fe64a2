"""Where a face's patches lie and how they may move, for any scheme of landmarks."""

from collections.abc import Sequence

import numpy as np

from facefit.arrays import Floats, Points
from facefit.cascade.fitting import Cascade
from facefit.cascade.regions import Region
from facefit.geometry.shape_model import ShapeModel, learn_shape_model
from facefit.geometry.similarity import similarity_solver
from facefit.tracking.following.patches import FACE, PATCH

N_PARTS = 40  # The patches that stand for a face.
N_MODES = 16  # The ways in which pixels can move a shape, with the four similarities.
MOTION = 0.05  # How far a shape wanders along its first mode in a second, in face sizes.
REACH = PATCH / 2 / FACE  # Half a patch, in face sizes.


class Parts:
    """All of it comes from the cascade's mean shape and its shape model.

    modes: (n_modes, 2 * n_points), the ways in which a shape moves. A unit of each moves the points by one
        face size, as a root mean square. The first four are the similarities.
    site_modes: (N_PARTS, 2, n_modes), the same for the x and y of the patches' centres, their sites.
    motion: (n_modes, n_modes), the covariance that one second adds to a predicted shape.
    around_points: (N_PARTS, n_points), takes values of the parts to their mean around each landmark.
    around_parts: (n_points, N_PARTS), the reverse.
    around_details: (n_points, n_points), the same around each landmark that a region fits; 0 for the others.
    """

    def __init__(self, cascade: Cascade, regions: Sequence[Region]) -> None:
        mean = cascade.mean
        self._mixing = _mixing(mean, N_PARTS)
        self.modes = _shape_model(cascade).basis[:N_MODES] * np.float32(len(mean) ** 0.5)
        n_modes = len(self.modes)
        moves = self.modes.view(np.complex64).dot(self._mixing)
        self.site_modes = np.stack([moves.real.T, moves.imag.T], axis=1).copy()
        # The face as a whole goes where it likes. Its other modes fall off about as 1 / rank.
        spreads = np.r_[np.ones(4), MOTION / np.arange(1, n_modes)][:n_modes]
        self.motion = np.diag(spreads**2).astype(np.float32)
        self.identity = np.eye(n_modes, dtype=np.float32)

        sites = self.sites(mean)
        self.around_points = _averaging(sites, mean, REACH)
        self.around_parts = _averaging(mean, sites, REACH / 2)
        in_regions = np.isin(np.arange(len(mean)), [point for region in regions for point in region.points])
        self.around_details = _averaging(mean, mean, REACH) * in_regions
        self.has_regions = bool(regions)

    def sites(self, shapes: Points) -> Points:
        """The patches' centres: (..., n_points) -> (..., N_PARTS)."""
        return shapes.dot(self._mixing)

    def encode(self, changes: Points) -> Floats:
        """The parameters of the moves that are nearest to `changes`, (..., n_points)."""
        return changes.view(np.float32).dot(self.modes.T) / changes.shape[-1]

    def moved(self, shapes: Points, parameters: Floats) -> Points:
        return shapes + parameters.dot(self.modes).view(np.complex64)


def _shape_model(cascade: Cascade) -> ShapeModel:
    """The richest that the cascade holds."""
    holders = [
        getattr(step, "probes", step) for stage in cascade.stages for step in (stage.guess, *stage.steps)
    ]
    models = [holder.shape for holder in holders if hasattr(holder, "shape")]  # type: ignore[union-attr]
    return max([learn_shape_model(cascade.mean[None], 4), *models], key=lambda model: model.n_parameters)


def _mixing(mean: Points, n_parts: int) -> Points:
    """(n_points, n_parts): landmarks that lie far apart, and if those are too few, places between them."""
    chosen, distances = [], np.abs(mean) + 1
    for _ in range(min(n_parts, len(mean))):
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, np.abs(mean - mean[chosen[-1]]))
    picks = np.arange(len(mean))[:, None] == sorted(chosen)
    # A sunflower's spiral fills the face's disc evenly. These places move only with the face as a whole.
    turns = np.arange(n_parts - len(chosen))
    spiral = np.sqrt(turns / n_parts) / 2 * np.exp(1j * np.pi * (3 - 5**0.5) * turns)
    return np.c_[picks, similarity_solver(mean) @ [spiral, np.ones_like(spiral)]].astype(np.complex64)


def _averaging(sources: Points, places: Points, reach: float) -> Floats:
    """(n_sources, n_places): Gaussian weights, whose columns sum to 1."""
    squares = np.abs(sources[:, None] - places) ** 2 / (2 * reach**2)
    # Numbers too small for float32 are slow.
    weights = np.exp(squares.min(axis=0) - squares).round(6)
    return (weights / weights.sum(axis=0)).astype(np.float32)
