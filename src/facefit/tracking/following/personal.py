"""The default way to follow faces: each person's model fits every frame, and the cascade corrects it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from facefit.arrays import Bools, Floats, Integers, Points
from facefit.cascade.confidence import FOUND
from facefit.cascade.fits import Fits
from facefit.cascade.fitting import Cascade
from facefit.cascade.regions import Refiner
from facefit.geometry.transforms import apply, unapply
from facefit.picture import Picture
from facefit.records import concatenate, put, take
from facefit.tracking.following.appearance import Appearances, blur_variances, last_frames
from facefit.tracking.following.base import Followed, nobody
from facefit.tracking.following.kalman import Estimates, Motions, close_gaps, fit_points, predict
from facefit.tracking.following.parts import Parts
from facefit.tracking.following.patches import AREA, Crops
from facefit.tracking.following.project_out import Matches, fit_pixels
from facefit.tracking.following.trust import Trust, assess, covering, revise_visibility, standing_out
from facefit.tracking.piefa.recovery import recover

EASY = 0.5  # A frame is hard if the person's model explains no more than this share of its patches.
SURPRISING = 1.9  # It is also hard if the errors are this many times the usual ones.
RECOGNISED = 0.25  # If the model explains no more than this share, the face may be somebody else's.
# The cascade is skipped until the unexplained share of the patches, summed over seconds, reaches this.
MOST_DRIFT = 0.05
LONGEST_SKIP = 0.5  # In seconds.
VOUCHING = 3.5  # In seconds: how fast the model's word fades for a face that the cascade denies.
# While the cascade is skipped, a region is blended with a mere prediction, so its share is multiplied.
REGION_GAIN = 2.0


class _LastFits(NamedTuple):
    """What the cascade's last fit of each face left behind, for the frames in which it is skipped.

    cascade_confidence: (n,). confidence, visibility: as they are reported.
    fitted_at, found_at: (n,), when the cascade last ran, and when it last found the face.
    """

    cascade_confidence: Floats
    confidence: Floats
    visibility: Floats
    trust: Trust
    fitted_at: Floats
    found_at: Floats


class _State(NamedTuple):
    """drift: (n,), towards `MOST_DRIFT`. Without adaptation, `appearances` has only the last frame's look."""

    motions: Motions
    appearances: Appearances
    last: _LastFits
    drift: Floats


class _Observations(NamedTuple):
    """What one frame's pixels say of each face."""

    crops: Crops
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

        # Predict, and fit each person's model.
        transforms, priors = predict(state.motions, elapsed, self._parts)
        crops = Crops.cut(picture, transforms)
        estimates, matches = fit_pixels(
            priors, crops, state.appearances.subspaces, state.last.trust.seen, self._parts
        )
        observations = _Observations(crops, estimates, matches)
        points = apply(transforms, estimates.shapes)
        fits = Fits(
            points, points.dot(self._cascade.solver), state.last.confidence, state.last.visibility, {}
        )

        # Run the cascade for the faces that need it.
        hard = self._find_hard(state, matches)
        fitted = hard | self._find_due(state, matches, elapsed)
        (rows,) = fitted.nonzero()
        if len(rows):
            self._run_cascade(picture, fits, rows)
            self._recover(state, priors, observations, fits, hard.nonzero()[0])

        # Fit the eyes and lips, and correct the shapes.
        fits = self._refiner.refine(picture, fits, REGION_GAIN if self._may_skip else 1.0)
        measured = unapply(transforms, fits.points)
        if len(rows):
            self._take_in(state, observations, fits, measured, rows)
        shapes = measured
        if self._smooth:
            shapes = close_gaps(estimates.shapes, measured, state.last.trust.points, self._parts)
        if len(rows):
            self._learn(state, observations, shapes, rows)

        # A face that only the cascade has found begins anew.
        points = apply(transforms, shapes)
        transforms = points.dot(self._cascade.solver)
        velocities = (transforms - state.motions.transforms) / elapsed
        state = self._state = state._replace(
            motions=Motions(points, transforms, velocities, estimates.covariances)
        )
        continuous = matches.explained > RECOGNISED
        if len(rows) and not continuous.all():
            put(state, ~continuous, self._first_state(picture, take(fits, ~continuous)))

        last = state.last
        final = Fits(
            points.copy(), transforms.copy(), last.confidence.copy(), last.visibility.copy(), fits.regions
        )
        return Followed(final, continuous, fitted, last.cascade_confidence.copy())

    def _first_state(self, picture: Picture, fits: Fits) -> _State:
        """That of faces of whom nothing is known but these fits."""
        n_faces = len(fits.points)
        crops = Crops.cut(picture, fits.transforms)
        sites = self._parts.sites(unapply(fits.transforms, fits.points))
        trust = assess(fits.confidence, np.zeros_like(fits.visibility), 0.0, crops.contrasts, self._parts)
        appearances = Appearances.unknown(n_faces, self._time)
        if self._adapt:
            for row in range(n_faces):
                appearances.learn(row, crops, sites[row], trust.face.item(row), self._time)
        else:
            appearances = appearances._replace(subspaces=last_frames(crops, sites))
        now = np.full(n_faces, self._time)
        confidence = fits.confidence
        last = _LastFits(confidence.copy(), confidence.copy(), fits.visibility.copy(), trust, now, now.copy())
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
        """Replace these rows of `fits` by the cascade's."""
        put(fits, rows, self._cascade.fit(picture, fits.transforms[rows], predicted=True))

    def _recover(
        self, state: _State, priors: Estimates, observations: _Observations, fits: Fits, rows: Integers
    ) -> None:
        """Fit these faces' models again, from the best parts of their own shape and the cascade's (Eq. 7)."""
        if not len(rows):
            return
        priors, crops = take(priors, rows), take(observations.crops, rows)
        model = crops, take(state.appearances.subspaces, rows), state.last.trust.seen[rows], self._parts
        cascade_shapes = unapply(crops.transforms, fits.points[rows])
        _, cascade_matches = fit_pixels(priors, *model, cascade_shapes, most_steps=1)
        candidates = np.array([observations.estimates.shapes[rows], cascade_shapes])
        errors = np.array([observations.matches.errors[rows], cascade_matches.errors])
        starts = recover(candidates, np.sqrt(AREA * errors) @ self._parts.around_points)
        put(observations, rows, _Observations(crops, *fit_pixels(priors, *model, starts)))

    def _take_in(
        self, state: _State, observations: _Observations, fits: Fits, measured: Points, rows: Integers
    ) -> None:
        """Judge the cascade's fits at these rows, and move the shapes as far as those are trusted."""
        matches = take(observations.matches, rows)
        confidence, visibility = fits.confidence[rows], fits.visibility[rows]
        contrasts = observations.crops.contrasts[rows]
        found_at = np.where(confidence >= FOUND, self._time, state.last.found_at[rows])
        if self._adapt:
            errors = standing_out(matches.errors / state.appearances.usual_errors[rows], self._parts)
            trust = assess(
                confidence, covering(visibility, errors), blur_variances(matches), contrasts, self._parts
            )
            visibility = revise_visibility(visibility, errors)
            vouched = FOUND * (
                1 + matches.explained * np.exp((found_at - self._time) / VOUCHING) - RECOGNISED
            )
            reported = np.where(confidence >= FOUND, confidence, np.maximum(confidence, vouched))
        else:
            trust = assess(confidence, covering(visibility, None), 0.0, contrasts, self._parts)
            reported = confidence
        put(state.last, rows, _LastFits(confidence, reported, visibility, trust, self._time, found_at))
        state.drift[rows] = 0
        priors = take(observations.estimates, rows)
        put(observations.estimates, rows, fit_points(priors, measured[rows], trust.points, self._parts))

    def _learn(self, state: _State, observations: _Observations, shapes: Points, rows: Integers) -> None:
        """Learn from the faces at these rows, if they are found and about as clear as they have been."""
        sites = self._parts.sites(shapes)
        appearances = state.appearances
        if not self._adapt:
            put(appearances.subspaces, rows, last_frames(observations.crops, sites))
            return
        for row in rows.tolist():
            trust = state.last.trust.face.item(row)
            if state.last.cascade_confidence[row] >= FOUND and appearances.passes_gate(
                row, trust, self._time
            ):
                appearances.expect(row, observations.matches.errors[row])
                appearances.learn(row, observations.crops, sites[row], trust, self._time)
            else:
                appearances.get_used_to(row, observations.matches.errors[row])
