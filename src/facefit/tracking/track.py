"""One face, followed from frame to frame."""

import math
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Points
from facefit.cascade.fitting import Cascade, Fit
from facefit.cascade.judge import Judge
from facefit.picture import Picture
from facefit.shape.similarity import Similarity
from facefit.tracking.doubt import doubt_of, revise_visibility, vouch
from facefit.tracking.ensemble import Ensemble
from facefit.tracking.flow import Flow
from facefit.tracking.motion import Motion
from facefit.tracking.neighbours import Neighbours
from facefit.tracking.prior import Prior
from facefit.tracking.steadying import Steadier

_SURE, _MOSTLY_VISIBLE = 0.9, 0.8
_CALM = 0.015  # The most unrest in an easy frame.
_LESSON_WAIT = 0.09  # In seconds.
# A face is not fitted again while it stirs less than this, and was fitted fewer than this many seconds ago.
_RESTS = ((0.07, 0.05), (0.015, 0.11))


class Method(NamedTuple):
    """How every face of a video is followed. With no prior, each is fitted from where it last was."""

    cascade: Cascade
    judge: Judge
    neighbours: Neighbours
    prior: Prior | None
    n_particles: int | None
    adapt: bool
    smooth: bool


class Track:
    """A face as of the last frame, in the terms of a `Finding`.

    clear: it was fitted with confidence, and little of it is covered.
    unbroken: optical flow followed it from the frame before.
    """

    def __init__(
        self,
        method: Method,
        picture: Picture,
        points: Points,
        frame: Similarity,
        confidence: float,
        visibility: Floats,
    ) -> None:
        self.points, self.frame, self.confidence, self.visibility = points, frame, confidence, visibility
        self.clear = self.unbroken = False
        self._method = method
        self._forget_person()
        self._start_here(picture)

    def advance(self, picture: Picture, elapsed: float) -> None:
        """Follow the face into the next frame, `elapsed` seconds later."""
        self._since_fit += elapsed
        self._since_lesson += elapsed
        self._since_sure += elapsed
        # A window near a covered point would follow the cover, so the least doubt takes it out.
        weights = self._method.neighbours.shares * self.visibility**8
        flow = self._motion.follow(picture, elapsed, self.frame, self.points, weights)
        self.unbroken = flow is not None
        if flow is None:
            self._forget_person()  # This may now be somebody else.
            fit = self._fit(picture, self.frame, self.points, easy=False)
            self.points, self.frame = fit.points[0], fit.frame
            self._start_here(picture)
        else:
            self._carry_on(picture, flow, elapsed)

    def _forget_person(self) -> None:
        method, self._since_lesson = self._method, math.inf
        self._ensemble = method.prior and Ensemble(
            method.cascade, method.prior, method.n_particles, method.adapt
        )

    def _start_here(self, picture: Picture) -> None:
        self._motion = Motion(picture, self.frame, self._method.neighbours.nearness)
        self._steadier = Steadier(self._method.neighbours.averaging, self._method.smooth)
        self._since_fit = math.inf
        self._sure_glance, self._since_sure = (
            self._motion.glance,
            0.0 if self.confidence > _SURE else math.inf,
        )

    def _carry_on(self, picture: Picture, flow: Flow, elapsed: float) -> None:
        frame, glance = flow.move.after(self.frame), self._motion.glance
        carried, stir = self._steadier.predict(self.points, flow, frame.size, self.visibility, elapsed)
        if self._may_rest(stir):
            self.points, self.frame = carried, frame
            return
        fit = self._fit(picture, frame, carried, easy=self.clear and flow.unrest < _CALM)
        if self._ensemble is None:
            doubt: Floats = np.zeros_like(self.visibility)
        else:
            doubt = doubt_of(self.visibility, glance.contrast())
            if self.confidence > _SURE:
                self._sure_glance, self._since_sure = glance, 0.0
            else:
                self.confidence = max(
                    self.confidence, vouch(self._sure_glance.likeness(glance), self._since_sure)
                )
        self.points = self._steadier.correct(carried, fit.points[0], frame.size, self.visibility, doubt)
        self.frame = Similarity.between(self._method.cascade.mean, self.points)

    def _may_rest(self, stir: float) -> bool:
        """Whether the flow alone will do for this frame, because the face has moved but not changed."""
        method = self._method
        if not (method.smooth and method.prior and method.n_particles is None and self.confidence > _SURE):
            return False
        return any(stir < most and self._since_fit < longest for most, longest in _RESTS)

    def _fit(self, picture: Picture, frame: Similarity, predicted: Points, easy: bool) -> Fit:
        """Fit the face, judge the fit, and learn from it if it is good."""
        method, self._since_fit = self._method, 0.0
        if self._ensemble is None:
            fit = method.cascade.fit(picture, self.frame)
            self.confidence, self.visibility = method.judge(fit)
        else:
            fit, errors = self._ensemble.align(picture, frame, predicted, self.unbroken, easy)
            self.confidence, judged = method.judge(fit)
            self.visibility = revise_visibility(judged, errors, method.neighbours.averaging)
        self.clear = self.confidence > _SURE and float(self.visibility.sum()) > _MOSTLY_VISIBLE * len(
            predicted
        )
        if self._ensemble is not None and self.clear and self._since_lesson > _LESSON_WAIT:
            self._since_lesson = 0.0
            self._ensemble.learn(fit)
        return fit
