"""The default way to follow faces: each person's model fits every frame, and the cascade corrects it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from facefit.arrays import Bools, Floats, Integers, Points
from facefit.cascade.confidence import FOUND
from facefit.cascade.fits import Fits, Regions
from facefit.cascade.fitting import Cascade
from facefit.cascade.regions import Refiner
from facefit.geometry.transforms import apply, unapply
from facefit.picture import Picture
from facefit.records import concatenate, put, take
from facefit.tracking.following.appearance import RECOGNISED, Appearances, last_frames
from facefit.tracking.following.base import Followed, nobody
from facefit.tracking.following.kalman import Estimates, Motions, close_gaps, fit_points, predict
from facefit.tracking.following.last_fits import LastFits
from facefit.tracking.following.parts import Parts
from facefit.tracking.following.patches import AREA, Crops
from facefit.tracking.following.project_out import Matches, fit_pixels
from facefit.tracking.following.trust import covering
from facefit.tracking.piefa.particles import START_SPREAD, Particles
from facefit.tracking.piefa.recovery import recover

EASY = 0.5  # A frame is hard if the person's model explains no more than this share of its patches.
SURPRISING = 1.9  # It is also hard if the errors are this many times the usual ones.
# The cascade is skipped until the unexplained share of the patches, summed over seconds, reaches this.
MOST_DRIFT = 0.05
LONGEST_SKIP = 0.5  # In seconds.
# While the cascade is skipped, a region is blended with a mere prediction, so its share is multiplied.
REGION_GAIN = 2.0
N_STARTS = 7  # A cascade without a guess of its own gives the median of this many fits.


class _State(NamedTuple):
    """drift: (n,), towards `MOST_DRIFT`. Without adaptation, `appearances` has only the last frame's look."""

    motions: Motions
    appearances: Appearances
    last: LastFits
    drift: Floats


class _Observations(NamedTuple):
    """What one frame's pixels say of each face. priors: the shapes as they were predicted."""

    crops: Crops
    priors: Estimates
    estimates: Estimates
    matches: Matches


class PersonalFollower:
    """A `Follower`.

    adapt: learn a model of each person. If not, optical flow predicts, and the cascade fits every frame.
    smooth: let earlier frames have a say in the points. If not, they are the cascade's, in every frame.
    """

    def __init__(
        self, cascade: Cascade, refiner: Refiner, parts: Parts, *, adapt: bool, smooth: bool
    ) -> None:
        self._cascade = cascade
        self._refiner = refiner
        self._parts = parts
        self._adapt = adapt
        self._smooth = smooth
        # Only regions can follow eyes and lips while the cascade is skipped.
        self._may_skip = adapt and smooth and parts.has_regions
        # A cascade with a guess of its own ends in one place from any start.
        n_starts = 1 if any(stage.guess for stage in cascade.stages) else N_STARTS
        self._starts = Particles().draw(cascade.mean, n_starts, START_SPREAD)
        self._time = 0.0
        self._state: _State | None = None

    def start(self, picture: Picture, fits: Fits) -> Fits:
        fits = self._refiner.refine(picture, fits)
        if len(fits.points):
            new = self._first_state(picture, fits)
            self._state = new if self._state is None else concatenate([self._state, new])
        return fits

    def keep(self, rows: ArrayLike) -> None:
        state = take(self._state, rows)
        self._state = state if state is not None and len(state.drift) else None

    def advance(self, picture: Picture, elapsed: float) -> Followed:
        self._time += elapsed
        state = self._state
        if state is None:
            return nobody(len(self._cascade.mean))

        observed = self._fit_models(state, picture, elapsed)
        fits = self._as_fits(state, observed.crops, observed.estimates.shapes)
        hard = self._find_hard(state, observed.matches)
        fitted = hard | self._find_due(state, observed.matches, elapsed)
        (rows,) = fitted.nonzero()
        if len(rows):
            self._run_cascade(picture, fits, rows)
            self._recover(state, observed, fits, hard.nonzero()[0])

        fits = self._refiner.refine(picture, fits, REGION_GAIN if self._may_skip else 1.0)
        shapes = self._correct(state, observed, fits, rows, elapsed)
        final = self._as_fits(state, observed.crops, shapes, fits.regions)
        motions = state.motions.after(final.points, final.transforms, observed.estimates.covariances, elapsed)
        self._state = state = _State(motions, state.appearances, state.last, state.drift)

        continuous = observed.matches.explained > RECOGNISED
        if len(rows):
            self._learn(state, observed.crops, observed.matches, shapes, rows)
            if not continuous.all():  # A face that only the cascade has found begins anew.
                put(final, ~continuous, take(fits, ~continuous))
                put(state, ~continuous, self._first_state(picture, take(fits, ~continuous)))
        return Followed(
            final, continuous, fitted, state.last.cascade_confidence.copy(), state.last.share_visible.copy()
        )

    def _fit_models(self, state: _State, picture: Picture, elapsed: float) -> _Observations:
        """Cut each face where its velocity takes it, and fit the person's model there."""
        transforms, priors = predict(state.motions, elapsed, self._parts)
        crops = Crops.cut(picture, transforms)
        subspaces, seen = state.appearances.subspaces, state.last.trust.seen
        estimates, matches = fit_pixels(priors, crops, subspaces, seen, self._parts)
        if not self._adapt:  # Flow measures only the move, so the last frame's uncertainty stays.
            estimates.covariances[:] += state.motions.covariances
        return _Observations(crops, priors, estimates, matches)

    def _as_fits(self, state: _State, crops: Crops, shapes: Points, regions: Regions | None = None) -> Fits:
        """These shapes in pixels, with the confidence and the visibility of the cascade's last fit."""
        points = apply(crops.transforms, shapes)
        transforms = points.dot(self._cascade.solver)
        return Fits(
            points, transforms, state.last.confidence.copy(), state.last.visibility.copy(), regions or {}
        )

    def _first_state(self, picture: Picture, fits: Fits) -> _State:
        """That of faces of whom nothing is known but these fits."""
        n_faces = len(fits.points)
        crops = Crops.cut(picture, fits.transforms)
        sites = self._parts.sites(unapply(fits.transforms, fits.points))
        uncovered = np.zeros_like(fits.visibility)
        last = LastFits.alone(fits, uncovered, crops.contrasts, self._time, self._parts)
        appearances = Appearances.unknown(n_faces, self._time)
        if self._adapt:
            for row in range(n_faces):
                appearances.learn(row, crops, sites[row], last.trust.face.item(row), self._time)
        else:
            appearances = appearances._replace(subspaces=last_frames(crops, sites))
        motions = Motions.at_rest(fits.points, fits.points.dot(self._cascade.solver), self._parts)
        return _State(motions, appearances, last, np.zeros(n_faces))

    def _find_hard(self, state: _State, matches: Matches) -> Bools:
        """The faces whose own models cannot be relied on to have found them."""
        total_excess = np.add.reduce(matches.errors / state.appearances.usual_errors, axis=1)
        surprising = total_excess > SURPRISING * matches.errors.shape[1]
        return surprising | (matches.explained <= EASY) | (state.last.cascade_confidence < FOUND)

    def _find_due(self, state: _State, matches: Matches, elapsed: float) -> Bools:
        """The faces whose points may have drifted, as they do where patches are hidden or unexplained."""
        if not self._may_skip:
            return np.ones(len(state.drift), bool)
        state.drift[:] += (1 - matches.explained * state.last.trust.share_seen) * elapsed
        return (state.drift > MOST_DRIFT) | (state.last.fitted_at < self._time - LONGEST_SKIP)

    def _run_cascade(self, picture: Picture, fits: Fits, rows: Integers) -> None:
        """Replace these rows of `fits` by the cascade's. A face that it does not find gets no second pass."""
        new = self._cascade.fit(picture, fits.transforms[rows], self._starts, predicted=True, hopeless=FOUND)
        put(fits, rows, new)

    def _recover(self, state: _State, observed: _Observations, fits: Fits, rows: Integers) -> None:
        """Fit these faces' models again, from the best parts of their own shape and the cascade's (Eq. 7)."""
        if not len(rows):
            return
        crops, priors, estimates, matches = take(observed, rows)
        model = take(state.appearances.subspaces, rows), state.last.trust.seen[rows], self._parts
        cascade_shapes = unapply(crops.transforms, fits.points[rows])
        _, cascade_matches = fit_pixels(priors, crops, *model, cascade_shapes, most_steps=1)
        candidates = np.array([estimates.shapes, cascade_shapes])
        errors = np.sqrt(AREA * np.array([matches.errors, cascade_matches.errors]))
        starts = recover(candidates, errors @ self._parts.around_points)
        estimates, matches = fit_pixels(priors, crops, *model, starts)
        put(observed.estimates, rows, estimates)
        put(observed.matches, rows, matches)

    def _correct(
        self, state: _State, observed: _Observations, fits: Fits, rows: Integers, elapsed: float
    ) -> Points:
        """The pixels' shapes, pulled towards `fits` as far as those are trusted. rows: the cascade's."""
        measured = unapply(observed.crops.transforms, fits.points)
        weights: Floats | float = 1.0
        if len(rows):
            weights = np.ones((len(measured), 1), np.float32)
            weights[rows, 0] = self._frames_stood_for(state, rows, elapsed)
            last = self._judge(state, observed, fits, rows)
            put(state.last, rows, last)
            state.drift[rows] = 0
            priors = take(observed.estimates, rows)
            updated = fit_points(priors, measured[rows], weights[rows] * last.trust.points, self._parts)
            put(observed.estimates, rows, updated)
        if not self._smooth:
            return measured
        return close_gaps(observed.estimates.shapes, measured, state.last.trust.points, weights, self._parts)

    def _frames_stood_for(self, state: _State, rows: Integers, elapsed: float) -> Floats:
        """A fit counts for all the frames since the last one, as far as they may have drifted."""
        n_frames = (self._time - state.last.fitted_at[rows]) / elapsed
        return np.maximum(n_frames * np.minimum(state.drift[rows] / MOST_DRIFT, 1), 1)

    def _judge(self, state: _State, observed: _Observations, fits: Fits, rows: Integers) -> LastFits:
        own = take(fits._replace(regions={}), rows)
        contrasts = observed.crops.contrasts[rows]
        if not self._adapt:
            return LastFits.alone(own, covering(own.visibility, None), contrasts, self._time, self._parts)
        matches = take(observed.matches, rows)
        sites = self._parts.sites(observed.estimates.shapes)
        blurs = np.empty(len(rows), np.float32)
        for n, row in enumerate(rows.tolist()):
            blurs[n] = state.appearances.blur(row, matches.codes[n], observed.crops.patches(row, sites[row]))
        usual_errors = state.appearances.usual_errors[rows]
        found_at = state.last.found_at[rows]
        return LastFits.with_model(
            own, matches, usual_errors, blurs, contrasts, found_at, self._time, self._parts
        )

    def _learn(self, state: _State, crops: Crops, matches: Matches, shapes: Points, rows: Integers) -> None:
        """Learn from the faces at these rows, if they are found and about as clear as they have been."""
        sites = self._parts.sites(shapes)
        appearances = state.appearances
        if not self._adapt:  # Every face is fitted in every frame.
            put(appearances.subspaces, rows, last_frames(crops, sites))
            return
        for row in rows.tolist():
            trust = state.last.trust.face.item(row)
            found = state.last.cascade_confidence[row] >= FOUND
            if found and appearances.passes_gate(row, trust, self._time):
                appearances.expect(row, matches.errors[row])
                appearances.learn(row, crops, sites[row], trust, self._time)
            else:
                appearances.get_used_to(row, matches.errors[row])
