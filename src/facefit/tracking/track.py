"""One face, followed from frame to frame."""

import math
from functools import partial

import numpy as np

from facefit.arrays import Floats, Points
from facefit.cascade.confidence import FOUND
from facefit.cascade.regions import FittedFace, RegionShape, fit_regions
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.crop import AREA, Crop
from facefit.tracking.details import Details
from facefit.tracking.flow import Flow, measure_flow
from facefit.tracking.kalman import Estimate, close_gaps, fit_pixels, fit_points
from facefit.tracking.kernels import mean_of
from facefit.tracking.looks import Looks, Match
from facefit.tracking.method import Method
from facefit.tracking.occlusion import Occlusion, revise_visibility, stand_out
from facefit.tracking.person import Person
from facefit.tracking.piefa.ensemble import Ensemble
from facefit.tracking.piefa.recovery import recover
from facefit.tracking.rest import Rest


class Track:
    """A face as of the last frame.

    face: its regions are that frame's. Its view is that of the cascade's last fit.
    clear: it is found, and about as sharp, bright and uncovered as it has been: fit to learn from.
    unbroken: the person's model or the flow followed it from the frame before. If not, the cascade alone
        found it, and it may be somebody else.
    fitted: the cascade ran in this frame.
    surprise: the errors of the person's model, as a multiple of the usual ones; 1 if there is none.
    """

    def __init__(self, method: Method, picture: Picture, face: FittedFace) -> None:
        self._method, self._parts, self._settings = method, method.parts, method.parts.settings
        self.unbroken, self.fitted, self.surprise = False, True, 1.0
        self._start(picture, face)

    @classmethod
    def of(cls, method: Method, picture: Picture, face: FittedFace | Track) -> Track:
        """A new track, unless the face has one."""
        return face if isinstance(face, Track) else cls(method, picture, face)

    def _start(self, picture: Picture, face: FittedFace) -> None:
        """Begin from a fit, with nothing known of the person."""
        parts = self._parts
        self._fit, self._details = face, Details()
        self.face = self._details.refine(face, self._run_regions(picture, face), fitted=True)
        self._crop = Crop(picture, face.frame, self._settings.face)
        covariance = self._settings.fit_error**2 * np.eye(len(parts.modes), dtype=np.float32)
        self._estimate = Estimate(face.frame.inverse()(self.points), covariance)
        self._before, self._elapsed = face.frame, 1.0
        self._occlusion = Occlusion(np.ones_like(face.visibility), None, parts)
        self._time = self._found_at = self._learned_at = 0.0
        self._ensemble: Ensemble | None = None
        self._person: Person | None = None
        self._learn(None, self._occlusion.trust(0, self._crop.contrast, face.confidence)[0])

    @property
    def points(self) -> Points:
        return self.face.points

    @property
    def frame(self) -> Similarity:
        return self.face.frame

    @property
    def confidence(self) -> float:
        return self.face.confidence

    @property
    def visibility(self) -> Floats:
        return self.face.visibility

    @property
    def credible(self) -> bool:
        """A fit with neither the last frame nor the detector behind it must be sure."""
        return self.confidence >= (FOUND if self.unbroken else self._settings.sure)

    def advance(self, picture: Picture, elapsed: float) -> None:
        """Follow the face into the next frame, `elapsed` seconds later."""
        crop = Crop(picture, self._extrapolate(elapsed), self._settings.face)
        self._time, self._elapsed, self._before = self._time + elapsed, elapsed, self.frame
        prior = Estimate(self.frame.inverse()(self.points), self._parts.motion * elapsed)
        if crop.blank:
            self.fitted = False
            self._lose(0.0)
        elif not self._follow_person(picture, crop, prior):
            last = Looks(self._crop.patches(self._parts.sites(self._estimate.shape))[:, None], self._settings)
            search = partial(self._crop.find_in, picture, self.frame)
            flow = measure_flow(last, prior, crop, search, self._occlusion.seen, self._parts)
            self._follow_candidates(picture, flow, last if self._person is None else self._person.looks)

    def _extrapolate(self, elapsed: float) -> Similarity:
        """Where the face's velocity takes it. A move of over two patches is a jump, and does not go on."""
        (turn, shift), share = self._before.inverse().after(self.frame), elapsed / self._elapsed
        move = Similarity(1 + share * (turn - 1), share * shift)
        return self.frame.after(move) if move.departure() < 4 * self._parts.reach else self.frame

    def _follow_person(self, picture: Picture, crop: Crop, step: Estimate) -> bool:
        """An easy frame, in which the person's model finds the face by itself. False if this is not one."""
        person, method = self._person, self._method
        if person is None or not method.smooth or self._fit.confidence < FOUND:
            return False
        prior = Estimate(step.shape, self._estimate.covariance + step.covariance)
        estimate, match = fit_pixels(prior, crop, person.looks, self._occlusion.seen, self._parts)
        if (explained := match.explained) <= 0.5 or person.is_surprised(match):
            return False
        self._rest.add(explained * self._occlusion.share_seen, self._elapsed)
        frame, self.unbroken = crop.frame.after(self._parts.frame(estimate.shape)), True
        self.fitted = self._rest.over or not method.may_rest
        if self.fitted:
            face = self._fit = self._run_cascade(picture, frame, crop, person.looks)
        else:
            face = self._fit._replace(points=crop.frame(estimate.shape), frame=frame)
        self._correct(picture, crop, estimate, match, face)
        return True

    def _follow_candidates(self, picture: Picture, flow: Flow, looks: Looks) -> None:
        """A hard frame: the person's model starts from the best of the flow's shape and the cascade's."""
        person, parts, crop, (shape, covariance) = self._person, self._parts, flow.crop, flow.estimate
        self.unbroken, self.fitted, match = flow.unbroken, True, None
        frame = crop.frame.after(parts.frame(shape))
        self._fit = self._run_cascade(picture, frame, crop, looks)
        far = frame.inverse().after(self._fit.frame).departure() > parts.reach
        if far and not flow.unbroken and self._fit.confidence >= FOUND:  # It can be sure of a shrunken shape.
            self._fit = self._run_cascade(picture, self._fit.frame, crop, looks, again=True)
        remembered = flow.unbroken and self._method.smooth
        estimate = Estimate(shape, self._estimate.covariance + covariance if remembered else parts.motion)
        if person is not None:
            candidates = np.array([crop.frame(shape), self._fit.points])
            start = crop.frame.inverse()(recover(candidates, self._errors(crop, looks, candidates)))
            estimate, match = fit_pixels(estimate, crop, looks, self._occlusion.seen, parts, start)
            self.unbroken |= match.explained > self._settings.recognised
            self.surprise = mean_of(person.excess(match))
        if self.unbroken:
            self._correct(picture, crop, estimate, match, self._fit)
        elif self._fit.confidence >= FOUND:
            self._start(picture, self._fit)
        else:
            self._lose(self._fit.confidence)

    def _lose(self, confidence: float) -> None:
        self.face, self.unbroken, self.clear = self.face._replace(confidence=confidence), False, False

    def _run_cascade(
        self, picture: Picture, frame: Similarity, crop: Crop, looks: Looks, again: bool = False
    ) -> FittedFace:
        """Fit the face that is predicted at `frame`. Several starts are judged by `looks`, in `crop`."""
        method = self._method
        frame, predicted = frame if method.predict or again else self.frame, method.predict and self.unbroken
        if method.n_starts == 1:
            return FittedFace.of(method.cascade.fit(picture, frame, predicted=predicted))
        self._ensemble = self._ensemble or Ensemble(method.cascade, method.prior, method.adapt)
        starts, errors_of = (method.n_starts, self._parts.reach / 2), partial(self._errors, crop, looks)
        return FittedFace.of(self._ensemble.align(picture, frame, *starts, predicted, errors_of))

    def _run_regions(self, picture: Picture, face: FittedFace) -> list[RegionShape]:
        return fit_regions(face, self._method.regions, picture)

    def _errors(self, crop: Crop, looks: Looks, candidates: Points) -> Floats:
        """‖ε‖ around each landmark of `candidates`, which are in pixels. Both are (n_shapes, n_points)."""
        sites, seen = self._parts.sites(crop.frame.inverse()(candidates)), self._occlusion.seen
        errors = np.array([looks.decompose(crop.patches(own), seen).errors for own in sites])
        return np.sqrt(AREA * errors).dot(self._parts.to_points.T)

    def _correct(
        self, picture: Picture, crop: Crop, estimate: Estimate, match: Match | None, face: FittedFace
    ) -> None:
        """Pull the pixels' shape towards the cascade's and the regions', as far as they are trusted."""
        person, face = self._person, self._details.refine(face, self._run_regions(picture, face), self.fitted)
        blur, errors, confidence, visibility = 0.0, None, face.confidence, face.visibility
        if person is not None and match is not None:
            blur, excess = person.blur(match), person.excess(match)
            self.surprise, errors = mean_of(excess), stand_out(excess, self._parts)
            visibility = revise_visibility(visibility, errors)
            confidence = confidence if confidence >= FOUND else max(confidence, self._recognition(match))
        if self.fitted:
            self._occlusion = Occlusion(face.visibility, errors, self._parts)
        trust, trusts = self._occlusion.trust(blur, crop.contrast, face.confidence)
        self._crop, self._estimate = crop, self._fuse(estimate, crop.frame.inverse()(face.points), trusts)
        frame = crop.frame.after(self._parts.frame(shape := self._estimate.shape))
        self.face = FittedFace(crop.frame(shape), frame, confidence, visibility, *face[4:])
        self._learn(match, trust)

    def _fuse(self, estimate: Estimate, fitted: Points, trusts: Floats) -> Estimate:
        parts, person, smooth = self._parts, self._person, self._method.smooth
        if person is None and not smooth:
            return Estimate(fitted, estimate.covariance)
        weight = self._rest.weight if self.fitted else 1
        if self.fitted:
            usual = fitted if person is None else parts.frame(estimate.shape)(person.shape)
            places, filled = self._occlusion.fill_in(fitted, trusts, usual)
            estimate = fit_points(estimate, places, weight * filled, parts)
        if smooth:
            return Estimate(close_gaps(estimate.shape, fitted, trusts, weight, parts), estimate.covariance)
        return Estimate(fitted + (1 - trusts) * (estimate.shape - fitted), estimate.covariance)

    def _recognition(self, match: Match) -> float:
        """The confidence of the person's model. It fades, or what the cascade denies would never end."""
        return FOUND * (1 + match.explained * self._fading(self._found_at) - self._settings.recognised)

    def _learn(self, match: Match | None, trust: float) -> None:
        """The gate against drift: a lesson is nearly as trusted as the earlier ones.

        They fade, so that what stays, such as a softer focus, is learned in the end.
        """
        person, found, waited = self._person, self._fit.confidence >= FOUND, self._time - self._learned_at
        gate = self._settings.gate * self._fading(self._learned_at)
        self.clear = found and (person is None or trust > person.quality * gate)
        if not self.fitted:
            return
        self._rest, self._found_at = Rest(self._settings), self._time if found else self._found_at
        if person is not None and match is not None:
            person.expect(match, self.clear)
        if self.clear and self._method.personal and (person is None or waited > self._settings.rest):
            self._person, self._learned_at = person or Person(self._parts), self._time
            self._person.learn(self._crop, self._estimate.shape, self._occlusion.seen, trust, waited)

    def _fading(self, since: float) -> float:
        return math.exp((since - self._time) / self._settings.memory)
