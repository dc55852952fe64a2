"""The one fitting loop, for one start or an ensemble of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from facefit.arrays import Floats, Points
from facefit.cascade.confidence import Confidence, SummaryConfidence
from facefit.cascade.steps import Guess, Step
from facefit.descriptors.base import Descriptor, View
from facefit.errors import FacefitError
from facefit.geometry.similarity import Similarity, similarity_solver
from facefit.picture import Picture

# A fit that moves its frame further than this, or shrinks it more, has diverged, and the next crop stays put.
_MAX_MOVE = 2.0
_MIN_SCALE = 0.25


@dataclass(frozen=True, eq=False)
class Stage:
    """The steps that share one crop and its map.

    guess: replaces the first start.
    n_passes: the stage runs up to this often, until its crop proves to be placed to within `settled`.
    """

    descriptor: Descriptor
    steps: tuple[Step, ...]
    guess: Guess | None = None
    confidence: Confidence | SummaryConfidence | None = None
    n_passes: int = 1
    settled: float = 0.05

    def __post_init__(self) -> None:
        if not 1 <= self.n_passes <= 8:
            raise FacefitError("a stage has 1 to 8 passes")

    def run(self, view: View, starts: Points) -> tuple[Points, Points]:
        """(n_starts, n_points) in face coordinates -> the same after the last step, and before it."""
        before = shapes = starts
        if self.guess is not None:
            guess = self.guess(view)[None]
            before = shapes = guess if len(starts) == 1 else np.concatenate([guess, starts[1:]])
        for step in self.steps:
            before, shapes = shapes, step(view, shapes)
        return shapes, before

    def confidence_and_visibility(self, view: View, shape: Points, before: Points) -> tuple[float, Floats]:
        """See `Confidence`. Without one, every probability is 1."""
        if self.confidence is None:
            return 1.0, np.ones(len(shape), np.float32)
        return self.confidence(view, shape, before)


@dataclass(frozen=True, eq=False)
class Fit:
    """Where a stage left its shapes.

    shapes: (n_shapes, n_points), in the view's face coordinates.
    before: the same, before the last step.
    move: from the face's own frame to the view's; the identity if the crop was placed exactly.
    """

    stage: Stage
    view: View
    shapes: Points
    before: Points
    move: Similarity

    @property
    def points(self) -> Points:
        """The shapes in the picture's pixels."""
        return self.view.frame(self.shapes)

    @property
    def frame(self) -> Similarity:
        """The face's own frame: where the next crop belongs."""
        return self.view.frame.after(self.move)

    def confidence_and_visibility(self) -> tuple[float, Floats]:
        """The confidence in the first shape, and its points' visibility, (n_points,)."""
        return self.stage.confidence_and_visibility(self.view, self.shapes[0], self.before[0])


@dataclass(frozen=True, eq=False)
class Cascade:
    """Stages that run in turn, each on a crop placed by the one before.

    mean: (n_points,), the mean shape in face coordinates, which is also how it lies in a detector's box.
    """

    mean: Points
    stages: tuple[Stage, ...]

    def __post_init__(self) -> None:
        if not 1 <= len(self.stages) <= 32:
            raise FacefitError("a cascade has 1 to 32 stages")

    def fit(
        self, picture: Picture, frame: Similarity, starts: Points | None = None, *, predicted: bool = False
    ) -> Fit:
        """The last of the `passes`."""
        *_, fit = self.passes(picture, frame, starts, predicted=predicted)
        return fit

    def passes(
        self, picture: Picture, frame: Similarity, starts: Points | None = None, *, predicted: bool = False
    ) -> Iterator[Fit]:
        """Fit the face near `frame`, from `starts`, (n_starts, n_points) in pixels, if there are any.

        predicted: `frame` is a tracker's, and steadier than an early stage's, so every stage starts there.
        """
        crop = frame
        for stage in self.stages:
            crop = frame if predicted else crop
            for _ in range(stage.n_passes):
                yield (fit := self.run(stage, stage.descriptor.look(picture, crop), starts))
                crop, starts = fit.frame, fit.points
                if fit.move.departure() < stage.settled:
                    break

    def run(self, stage: Stage, view: View, starts: Points | None = None) -> Fit:
        """Take `starts`, in pixels, through one stage."""
        shapes, before = stage.run(view, self.mean[None] if starts is None else view.frame.inverse()(starts))
        move = Similarity(*(shapes[0] if len(shapes) == 1 else _median(shapes)).dot(self._solver).tolist())
        if not (move.departure() < _MAX_MOVE and move.size > _MIN_SCALE):
            move = Similarity(1, 0)
        return Fit(stage, view, shapes, before, move)

    def with_confidence(self, confidence: Confidence) -> Cascade:
        """The same cascade, with `confidence` for the shapes that it ends in."""
        *early, last = self.stages
        return Cascade(self.mean, (*early, replace(last, confidence=confidence)))

    @cached_property
    def _solver(self) -> Points:
        return similarity_solver(self.mean)


def _median(shapes: Points) -> Points:
    return np.sort(shapes.view(shapes.real.dtype), axis=0)[len(shapes) // 2].view(shapes.dtype)
