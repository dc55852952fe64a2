"""The paper's way to follow faces: several starts through the cascade, and one shape from them (Figure 2)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from facefit.arrays import Floats, Points
from facefit.cascade.fits import Fits
from facefit.cascade.fitting import Cascade
from facefit.cascade.regions import Refiner
from facefit.cascade.stage import StageFits
from facefit.descriptors.base import Views
from facefit.geometry.transforms import Transforms, apply, unapply
from facefit.picture import Picture
from facefit.records import concatenate, take
from facefit.tracking.following.appearance import last_frames
from facefit.tracking.following.base import Followed, nobody
from facefit.tracking.following.kalman import Estimates, close_gaps
from facefit.tracking.following.parts import N_PARTS, Parts
from facefit.tracking.following.patches import Crops
from facefit.tracking.following.project_out import Subspaces, fit_pixels
from facefit.tracking.piefa.particles import START_SPREAD, Particles
from facefit.tracking.piefa.prior import Prior
from facefit.tracking.piefa.recovery import likelihoods, recover
from facefit.tracking.piefa.representation import represent
from facefit.tracking.piefa.subspace import Subspace

_CONTINUOUS = 0.5  # The share of a face's patches that the last frame's must explain.


class _Ensemble(NamedTuple):
    """One face's particles, and its subspace. Without one, all particles count alike."""

    particles: Particles
    subspace: Subspace | None


class _LastFrame(NamedTuple):
    """transforms: (n, 2). shapes: (n, n_points), in their coordinates. patches: around those shapes."""

    transforms: Transforms
    shapes: Points
    patches: Subspaces


class EnsembleFollower:
    """A `Follower` that runs the cascade in every frame, from where the last frame left each face.

    prior: the subspace that the particles are decomposed over. One particle needs none.
    adapt: turn each face's subspace towards that face.
    smooth: blend each shape with the last frame's, as optical flow moves that. The paper does not.
    """

    def __init__(
        self,
        cascade: Cascade,
        refiner: Refiner,
        parts: Parts,
        prior: Prior | None,
        n_particles: int,
        *,
        adapt: bool,
        smooth: bool,
    ) -> None:
        self._cascade = cascade
        self._refiner = refiner
        self._parts = parts
        self._prior = prior if n_particles > 1 else None
        self._n_particles = n_particles
        self._adapt = adapt
        self._smooth = smooth
        self._ensembles: list[_Ensemble] = []
        self._last: _LastFrame | None = None

    def start(self, picture: Picture, fits: Fits) -> Fits:
        fits = self._refiner.refine(picture, fits)
        if len(fits.points):
            self._ensembles += [self._new_ensemble() for _ in fits.points]
            new = self._remember(Crops.cut(picture, fits.transforms), fits.points)
            self._last = new if self._last is None else concatenate([self._last, new])
        return fits

    def keep(self, rows: ArrayLike) -> None:
        self._ensembles = [self._ensembles[row] for row in take(np.arange(len(self._ensembles)), rows)]
        self._last = take(self._last, rows) if self._ensembles else None

    def advance(self, picture: Picture, elapsed: float) -> Followed:
        last = self._last
        if last is None:
            return nobody(len(self._cascade.mean))
        fits = self._refiner.refine(picture, self._align(picture, last.transforms))

        # The rest is not in the paper: whether the fit continues the last frame's face, and smoothing.
        crops = Crops.cut(picture, fits.transforms)
        n_faces = len(fits.points)
        priors = Estimates(last.shapes, np.tile(self._parts.motion * elapsed, (n_faces, 1, 1)))
        seen = np.ones((n_faces, N_PARTS), np.float32)
        flow, matches = fit_pixels(priors, crops, last.patches, seen, self._parts)
        continuous = matches.explained > _CONTINUOUS
        for row in np.flatnonzero(~continuous):
            self._ensembles[row] = self._new_ensemble()
        if self._smooth:
            shapes = close_gaps(flow.shapes, unapply(fits.transforms, fits.points), 1.0, 1.0, self._parts)
            fits = fits._replace(
                points=np.where(continuous[:, None], apply(fits.transforms, shapes), fits.points)
            )
        self._last = self._remember(crops, fits.points)
        return Followed(
            fits, continuous, np.ones(n_faces, bool), fits.confidence, fits.visibility.mean(axis=1)
        )

    def _align(self, picture: Picture, transforms: Transforms) -> Fits:
        """S* of each face, from particles around its transform."""
        # Steps that were trained from the mean shape cannot undo what they did in earlier frames.
        mean = self._cascade.mean
        starts = np.array(
            [particles.draw(mean, self._n_particles, START_SPREAD) for particles, _ in self._ensembles]
        )
        fits = self._cascade.run(picture, transforms, starts)
        if self._n_particles > 1:
            fused = [self._fuse(ensemble, take(fits, [row])) for row, ensemble in enumerate(self._ensembles)]
            fits = concatenate(fused)
        return self._cascade.to_fits(fits)

    def _fuse(self, ensemble: _Ensemble, fits: StageFits) -> StageFits:
        """One face's best shape. Its particles are weighed, and its subspace learns."""
        particles, subspace = ensemble
        shapes = fits.shapes[0]
        move = self._cascade.moves(fits.shapes)
        if subspace is None:
            errors: Floats = np.zeros(shapes.shape, np.float32)
        else:
            errors = subspace.decompose(_parts(subspace.prior, fits.views, shapes, move)).errors
        likeliest = particles.weigh(likelihoods(errors))
        best = recover(shapes, errors)[None]
        if subspace is not None:
            subspace.learn(_parts(subspace.prior, fits.views, best, move)[0], errors)
        last_step = shapes[likeliest] - fits.before[0, likeliest]
        return self._cascade.stages[-1].rate(fits.views, best[None], best[None] - last_step)

    def _new_ensemble(self) -> _Ensemble:
        return _Ensemble(Particles(), None if self._prior is None else Subspace(self._prior, self._adapt))

    def _remember(self, crops: Crops, points: Points) -> _LastFrame:
        shapes = unapply(crops.transforms, points)
        return _LastFrame(crops.transforms, shapes, last_frames(crops, self._parts.sites(shapes)))


def _parts(prior: Prior, views: Views, shapes: Points, move: Transforms) -> Floats:
    """X of one face's shapes. move: from the face's own coordinates to its view's."""
    return represent(prior, unapply(move, shapes), views.sample(shapes))
