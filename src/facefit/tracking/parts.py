"""Where a face's patches lie and how they may move, for any scheme of landmarks."""

from collections.abc import Sequence

import numpy as np

from facefit.arrays import Floats, Points
from facefit.cascade.fitting import Cascade
from facefit.cascade.regions import Region
from facefit.geometry.shape_model import ShapeModel, learn_shape_model
from facefit.geometry.similarity import Similarity, similarity_solver
from facefit.tracking.crop import PATCH
from facefit.tracking.settings import Settings


class Parts:
    """All of it comes from the cascade's mean shape and its shape model.

    modes: (n_modes, 2 * n_points), the ways in which a shape moves. A unit of each moves the points by one
        face size, as a root mean square. The first four are the similarities.
    site_moves, site_modes: the same for the patches' centres: (n_modes, 2 * n_parts), (n_parts, 2, n_modes).
    motion: (n_modes, n_modes), the covariance that one second adds to a predicted shape.
    refined: (n_points,), 1 where a region fits the landmark anew.
    reach: half a patch, in face sizes.
    to_points, to_parts: take a mean around each landmark or part: (n_points, n_parts), and the reverse.
    near_details: (n_points, n_points), takes a mean around each refined landmark, in squared `detail`s.
    """

    def __init__(self, cascade: Cascade, regions: Sequence[Region], settings: Settings) -> None:
        self.settings, mean = settings, cascade.mean
        self._solver, self._mixing = similarity_solver(mean), _mixing(mean, settings.n_parts)
        self.modes = _shape_model(cascade).basis[: settings.n_modes] * np.float32(len(mean) ** 0.5)
        moves = self.modes.view(np.complex64).dot(self._mixing)
        self.site_moves = moves.view(np.float32)
        self.site_modes = np.stack([moves.real.T, moves.imag.T], axis=1).copy()
        # The face as a whole goes where it likes. Its other modes fall off about as 1 / rank.
        spreads = np.r_[np.ones(4), settings.motion / np.arange(1, len(moves))][: len(moves)]
        self.motion = np.diag(spreads**2).astype(np.float32)
        self.refined = np.zeros(len(mean), np.float32)
        self.refined[[point for region in regions for point in region.points]] = 1
        sites, self.reach = self.sites(mean), PATCH / 2 / settings.face
        self.to_points = _averaging(mean, sites, self.reach)
        self.to_parts = _averaging(sites, mean, self.reach / 2)
        self.near_details = _averaging(mean, mean, self.reach) * self.refined[:, None] / settings.detail**2

    def sites(self, shape: Points) -> Points:
        """The patches' centres: (n_points,) -> (n_parts,)."""
        return shape.dot(self._mixing)

    def frame(self, shape: Points) -> Similarity:
        return Similarity(*shape.dot(self._solver).tolist())

    def encode(self, change: Points) -> Floats:
        """The parameters of the move that is nearest to `change`, (n_points,)."""
        return self.modes.dot(change.view(np.float32)) / len(change)

    def moved(self, shape: Points, parameters: Floats) -> Points:
        return shape + parameters.dot(self.modes).view(np.complex64)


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


def _averaging(places: Points, sources: Points, reach: float) -> Floats:
    """(n_places, n_sources): Gaussian weights, whose rows sum to 1."""
    squares = np.abs(places[:, None] - sources) ** 2 / (2 * reach**2)
    # Numbers too small for float32 are slow.
    weights = np.exp(squares.min(axis=1, keepdims=True) - squares).round(6)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
