"""One face, followed from frame to frame."""

import math

import numpy as np

from facefit.arrays import Floats, Points
from facefit.cascade.confidence import FOUND
from facefit.cascade.regions import FittedFace
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.crop import AREA, Crop
from facefit.tracking.details import Details
from facefit.tracking.flow import Flow, measure_flow
from facefit.tracking.kalman import Estimate, fit_details, fit_pixels, fit_points
from facefit.tracking.looks import Looks, Match
from facefit.tracking.method import Method
from facefit.tracking.occlusion import Occlusion
from facefit.tracking.person import Person
from facefit.tracking.piefa.ensemble import Ensemble
from facefit.tracking.piefa.recovery import recover

__all__ = ["Method", "Track"]
_STILL = Similarity(1, 0)


class Track:
    """A face as of the last frame.

    face: its regions are that frame's. Its view is that of the cascade's last fit.
    clear: it is confident, sharp and uncovered, and so fit to learn from.
    unbroken: the person's model or the flow followed it from the frame before. If not, the cascade alone
        found it, and it may be somebody else.
    fitted: the cascade ran in this frame.
    surprise: the errors of the person's model, as a multiple of the usual ones; 1 if there is none.
    """

    def __init__(self, method: Method, picture: Picture, face: FittedFace) -> None:
        self._method, self._parts, self._settings = method, method.parts, method.parts.settings
        self.unbroken, self.fitted, self.surprise = False, True, 1.0
        self._start(picture, face)

    def _start(self, picture: Picture, face: FittedFace) -> None:
        """Begin anew from a fit, with nothing known of the person."""
        method, settings = self._method, self._settings
        self._fit, self._details = face, Details(method.regions)
        self.face = self._details.refine(face, picture, fitted=True)
        self._crop, self._shape = Crop(picture, face.frame, settings.face), face.frame.inverse()(self.points)
        self._covariance = settings.fit_error**2 * np.eye(len(self._parts.modes), dtype=np.float32)
        self._velocity, self._occlusion = _STILL, Occlusion(np.ones_like(face.visibility), None, self._parts)
        self._ensemble = Ensemble(method.cascade, method.prior, method.adapt, settings.spread)
        self._since_fit = self._since_lesson = 0.0
        self._person: Person | None = None
        self.clear = face.confidence > settings.confident
        self._learn(None, self._crop.clarity(settings))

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

    def advance(self, picture: Picture, elapsed: float) -> None:
        """Follow the face into the next frame, `elapsed` seconds later."""
        self._since_fit += elapsed
        self._since_lesson += elapsed
        crop = Crop(picture, self.frame.after(self._velocity), self._settings.face)
        motion = self._parts.motion * elapsed
        if crop.blank:
            self.face = self.face._replace(confidence=0.0)
            self.unbroken = self.fitted = self.clear = False
        elif not self._follow_person(picture, crop, motion):
            seen = self._occlusion.seen
            flow = measure_flow(self._crop, self._shape, picture, crop, motion, seen, self._parts)
            self._follow_candidates(picture, flow, motion)

    def _follow_person(self, picture: Picture, crop: Crop, motion: Floats) -> bool:
        """An easy frame, in which the person's model finds the face. False if this is not one."""
        person, settings = self._person, self._settings
        if person is None or not self._method.smooth or self._fit.confidence < settings.confident:
            return False
        prior = Estimate(self.frame.inverse()(self.points), self._covariance + motion)
        estimate, match = fit_pixels(prior, crop, person.looks, self._occlusion.seen, self._parts)
        if person.change(match) > settings.surprising:
            return False
        self.unbroken, self.fitted = True, self._since_fit > settings.rest or not self._method.may_rest
        points, frame = crop.frame(estimate.shape), crop.frame.after(self._parts.frame(estimate.shape))
        if self.fitted:
            self._fit = self._run_cascade(picture, frame, crop, person.looks, in_doubt=False)
        face = self._fit if self.fitted else self._fit._replace(points=points, frame=frame)
        self._correct(picture, crop, estimate, match, face)
        return True

    def _follow_candidates(self, picture: Picture, flow: Flow, motion: Floats) -> None:
        """A hard frame: the person's model starts from the best parts of the flow's shape and the fit."""
        person, parts, (crop, estimate, looks, flowed) = self._person, self._parts, flow
        looks, match = looks if person is None else person.looks, None
        self.unbroken, self.fitted = flowed > self._settings.flowed, True
        frame = crop.frame.after(parts.frame(estimate.shape))
        self._fit = self._run_cascade(picture, frame, crop, looks, in_doubt=not self.unbroken)
        doubt = (1 - flowed) ** self._settings.dp * motion
        covariance = self._covariance + estimate.covariance + doubt if self._method.smooth else parts.motion
        estimate = Estimate(estimate.shape, covariance)
        if person is not None:
            shapes = np.array([estimate.shape, crop.frame.inverse()(self._fit.points)])
            start = recover(shapes, self._errors(crop, looks, shapes))
            estimate, match = fit_pixels(estimate, crop, looks, self._occlusion.seen, parts, start)
            self.unbroken |= match.explained > self._settings.recognised
        if self.unbroken:
            self._correct(picture, crop, estimate, match, self._fit)
        else:
            self.surprise = 1.0 if person is None or match is None else person.surprise(match)
            self._start(picture, self._fit)

    def _run_cascade(
        self, picture: Picture, frame: Similarity, crop: Crop, looks: Looks, in_doubt: bool
    ) -> FittedFace:
        """Fit the face that is predicted at `frame`. Several starts' fits are judged by `looks`."""
        method, into = self._method, crop.frame.inverse()
        frame, predicted = frame if method.predict else self.frame, method.predict and not in_doubt
        if (n_starts := method.count_starts(in_doubt)) == 1:
            return FittedFace.of(method.cascade.fit(picture, frame, predicted=predicted))
        fit = self._ensemble.align(
            picture, frame, n_starts, predicted, lambda points: self._errors(crop, looks, into(points))
        )
        return FittedFace.of(fit)

    def _errors(self, crop: Crop, looks: Looks, shapes: Points) -> Floats:
        """‖ε‖ around each landmark of `shapes`. Both are (n_shapes, n_points)."""
        matches = (
            looks.decompose(crop.patches(sites), self._occlusion.seen) for sites in self._parts.sites(shapes)
        )
        return np.sqrt(AREA * np.array([match.errors for match in matches])).dot(self._parts.to_points.T)

    def _correct(
        self, picture: Picture, crop: Crop, estimate: Estimate, match: Match | None, face: FittedFace
    ) -> None:
        """Pull the pixels' shape towards the cascade's and the regions', as far as they are trusted."""
        parts, settings, person = self._parts, self._settings, self._person
        face = self._details.refine(face, picture, self.fitted)
        blur, excess, confidence = 0.0, None, face.confidence
        if person is not None and match is not None:
            self.surprise, blur, excess = person.surprise(match), person.blur(match), person.excess(match)
            if confidence < settings.confident:
                confidence = max(
                    confidence, min(FOUND + match.explained - settings.recognised, settings.confident)
                )
            if self.fitted:
                person.settle(match)
        if self.fitted:
            self._since_fit, self._occlusion = 0.0, Occlusion(face.visibility, excess, parts)
        trust, trusts = self._occlusion.trust(blur, face.confidence)
        shape, clarity = crop.frame.inverse()(face.points), crop.clarity(settings)
        if self._method.smooth or person is not None:
            trusts = trusts if self.fitted else trusts * parts.refined
            estimate = fit_points(estimate, shape, trusts * clarity, parts)
            shape = fit_details(estimate.shape, shape, trusts, clarity if self._method.smooth else 1e6, parts)
        frame = crop.frame.after(parts.frame(shape))
        move = self.frame.inverse().after(frame)
        self._velocity = (
            Similarity(move.turn**settings.vt, move.shift * settings.vs) if move.departure() < 0.3 else _STILL
        )
        self._crop, self._shape, self._covariance = crop, shape, estimate.covariance
        visibility = face.visibility if person is None else face.visibility * (1 - self._occlusion.cover)
        self.face = FittedFace(crop.frame(shape), frame, confidence, visibility, face.view, face.regions)
        # The gate opens with time, so that what stays, such as a softer focus, is learned in the end.
        gate = settings.gate * math.exp(-self._since_lesson / settings.memory)
        self.clear = face.confidence > settings.confident and trust > gate
        if self.fitted and self._since_lesson > settings.wait:
            self._learn(match, trust * clarity)

    def _learn(self, match: Match | None, weight: float) -> None:
        if self.clear and self._method.personal:
            self._person = self._person or Person(self._parts)
            self._person.learn(self._crop, self._shape, match, weight, self._since_lesson)
            self._since_lesson = 0.0
