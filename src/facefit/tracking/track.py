"""One face, followed from frame to frame."""

import math
from typing import NamedTuple

import numpy as np

from facefit.arrays import Points
from facefit.cascade.fitting import Cascade
from facefit.cascade.regions import FittedFace, Region, refine
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.flow import Flow, Motion
from facefit.tracking.kalman import KalmanFilter
from facefit.tracking.neighbours import Neighbours
from facefit.tracking.occlusion import appearance_confidence, extra_variance, new_occlusion, revise_visibility
from facefit.tracking.piefa.ensemble import Ensemble
from facefit.tracking.piefa.prior import Prior

_SURE, _LITTLE_COVER, _SOME_COVER = 0.9, 0.04, 0.15
_CALM = 0.025  # The flow's largest residual in an easy frame.
# A track that starts in some doubt is trusted as if it was last sure this many seconds ago, times the doubt.
_AGE_OF_DOUBT, _MOST_DOUBT = 4.0, 0.5
_LESSON_WAIT = 0.09  # In seconds.
# A face is not fitted again while it deforms less than this, and was fitted fewer than this many seconds ago.
_RESTS = ((0.15, 0.05), (0.012, 0.11))


class Method(NamedTuple):
    """How every face of a video is followed. With no prior, each is fitted from where it last was."""

    cascade: Cascade
    regions: tuple[Region, ...]
    neighbours: Neighbours
    prior: Prior | None
    n_particles: int | None
    adapt: bool
    smooth: bool

    @classmethod
    def of(
        cls,
        cascade: Cascade,
        regions: tuple[Region, ...],
        prior: Prior | None,
        particles: int | None,
        adapt: bool,
        smooth: bool,
    ) -> "Method":
        """From a model's parts, and `Tracker`'s options."""
        prior = None if particles == 1 else prior
        return cls(cascade, regions, Neighbours.of(cascade.mean), prior, particles, adapt, smooth)


class Track:
    """A face as of the last frame.

    clear: it was fitted with confidence, and nothing has come to cover it.
    unbroken: optical flow followed it from the frame before.
    fitted: the cascade ran in this frame.
    surprise: how badly the person's model explains this frame; about 1 when usual.
    """

    def __init__(self, method: Method, picture: Picture, face: FittedFace) -> None:
        self._last_fit = face = refine(face, method.regions, picture)
        self.points, self.frame, self.confidence, self.visibility = face[:4]
        self.clear = self.unbroken = False
        self.fitted, self.surprise = True, 1.0
        self._method, self._usual_visibility = method, face.visibility.copy()
        self._cover = np.zeros_like(face.visibility)
        self._time = self._fitted = 0.0
        self._forget_person()
        self._start_here(picture)

    def advance(self, picture: Picture, elapsed: float) -> None:
        """Follow the face into the next frame, `elapsed` seconds later."""
        self._time += elapsed
        # A window near a covered point would follow the cover, so the least sign of any takes it out.
        weights = self._method.neighbours.shares * self.visibility * (1 - self._cover) ** 8
        flow = self._motion.follow(picture, elapsed, self.frame, self.points, weights)
        self.unbroken = flow is not None
        self.fitted, self.surprise = False, 1 / _CALM if flow is None else max(flow.residual / _CALM, 1.0)
        if flow is None:
            self._forget_person()  # This may now be somebody else.
            self.points, self.frame = self._fit(picture, self.frame, self.points, easy=False)[:2]
            self._start_here(picture)
        else:
            self._carry_on(picture, flow, elapsed)

    @property
    def face(self) -> FittedFace:
        """The last fit, moved to where the face now is."""
        return FittedFace(self.points, self.frame, self.confidence, self.visibility, *self._last_fit[4:])

    @property
    def _covered(self) -> float:
        return float(self._cover.sum()) / len(self._cover)

    def _forget_person(self) -> None:
        cascade, _, _, prior, n_particles, adapt, _ = self._method
        self._ensemble = None if prior is None else Ensemble(cascade, prior, n_particles, adapt)
        self._learned = -math.inf

    def _start_here(self, picture: Picture) -> None:
        self._motion = Motion(picture, self.frame, self._method.neighbours.affinity)
        self._filter = KalmanFilter(self._method.neighbours, self._method.smooth)
        self._reference = self._motion.pyramid
        doubt = 1 - self.confidence
        self._was_sure = self._time - _AGE_OF_DOUBT * doubt if doubt <= _MOST_DOUBT else -math.inf

    def _carry_on(self, picture: Picture, flow: Flow, elapsed: float) -> None:
        frame, pyramid, calm = flow.move.after(self.frame), self._motion.pyramid, flow.residual < _CALM
        carried, deformation = self._filter.predict(self.points, flow, frame.size, self._cover, elapsed)
        if calm and self._may_rest(deformation):
            self.points, self.frame = carried, frame
            return
        fit = self._fit(picture, frame, carried, easy=calm and self.clear)
        variance = (
            np.zeros_like(self._cover) if self._ensemble is None else extra_variance(self._cover, pyramid)
        )
        self.points = self._filter.correct(carried, fit.points, frame.size, self._cover, variance)
        self.frame = Similarity.between(self._method.cascade.mean, self.points)
        if self.confidence > _SURE and self._covered < _SOME_COVER:
            self._reference, self._was_sure = pyramid, self._time
        elif self._ensemble is not None and self.confidence < _SURE:
            by_appearance = appearance_confidence(
                pyramid, self._reference, self._time - self._was_sure, self._covered
            )
            self.confidence = max(self.confidence, by_appearance)

    def _may_rest(self, deformation: float) -> bool:
        """Whether the flow alone will do for this frame, because the face has moved but not changed."""
        method, rested = self._method, self._time - self._fitted
        if not (method.smooth and method.prior and method.n_particles is None and self.confidence > _SURE):
            return False
        return any(deformation < most and rested < longest for most, longest in _RESTS)

    def _fit(self, picture: Picture, frame: Similarity, predicted: Points, easy: bool) -> FittedFace:
        """Fit the face, judge the fit, and learn from it if it is clear."""
        method = self._method
        if self._ensemble is None:
            fit = method.cascade.fit(picture, self.frame)
            face = FittedFace.of(fit)
            self.visibility = face.visibility
        else:
            fit, errors = self._ensemble.align(picture, frame, predicted, self.unbroken, easy)
            face = FittedFace.of(fit)
            self.visibility = revise_visibility(face.visibility, errors, method.neighbours.averaging)
        self.confidence, self._last_fit = face.confidence, refine(face, method.regions, picture)
        self._cover = new_occlusion(self.visibility, self._usual_visibility, self._time - self._fitted)
        self.fitted, self._fitted = True, self._time
        self.clear = self.confidence > _SURE and self._covered < _LITTLE_COVER
        if self._ensemble is not None and self.clear and self._time - self._learned > _LESSON_WAIT:
            self._learned = self._time
            self._ensemble.learn(fit)
        return self._last_fit
