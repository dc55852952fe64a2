"""The one fitting loop, for one start or an ensemble of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facefit.arrays import Points
from facefit.cascade.steps import Guess, Step
from facefit.descriptors.base import Descriptor, View
from facefit.errors import FacefitError
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture

# A fit that has run away must not blow up, collapse or fling the next crop.
_WORST_MOVE = 2.0
_SMALLEST_TURN = 0.25


@dataclass(frozen=True, eq=False)
class Fit:
    """Where a stage left its shapes.

    shapes: (n_shapes, n_points), in the view's face coordinates.
    before: the same, before the last step.
    move: from the face's own frame to the view's; the identity if the crop was placed exactly.
    """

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


@dataclass(frozen=True, eq=False)
class Stage:
    """The steps that share one crop and its map."""

    descriptor: Descriptor
    steps: tuple[Step, ...]
    guess: Guess | None = None


@dataclass(frozen=True, eq=False)
class Cascade:
    """Stages that run in turn, each on a crop placed by the one before.

    mean: (n_points,), the mean shape in face coordinates, which is also how it lies in a detector's box.
    n_passes: the last stage runs up to this often, until the crop is placed to within `settled`.
    """

    mean: Points
    stages: tuple[Stage, ...]
    n_passes: int = 1
    settled: float = 0.05

    def __post_init__(self) -> None:
        if not (1 <= len(self.stages) <= 32 and 1 <= self.n_passes <= 8):
            raise FacefitError("a cascade has 1 to 32 stages and 1 to 8 passes")

    def fit(self, picture: Picture, frame: Similarity, starts: Points | None = None) -> Fit:
        """Fit the face near `frame`, from `starts`, (n_starts, n_points) in pixels, if there are any."""
        return self.settle(picture, self.first_pass(picture, frame, starts))

    def first_pass(self, picture: Picture, frame: Similarity, starts: Points | None = None) -> Fit:
        """Run each stage once."""
        for stage in self.stages:
            fit = self.run(stage, stage.descriptor.look(picture, frame), starts)
            frame, starts = fit.frame, fit.points
        return fit

    def settle(self, picture: Picture, fit: Fit) -> Fit:
        """Repeat the last stage while its crop proves to be badly placed."""
        stage = self.stages[-1]
        for _ in range(self.n_passes - 1):
            if fit.move.departure() < self.settled:
                break
            fit = self.run(stage, stage.descriptor.look(picture, fit.frame), fit.points)
        return fit

    def run(self, stage: Stage, view: View, starts: Points | None = None) -> Fit:
        """Take `starts`, in pixels, through one stage. The stage's guess, if any, replaces the first."""
        shapes = self.mean[None].copy() if starts is None else view.frame.inverse()(starts)
        if stage.guess is not None:
            shapes[0] = stage.guess(view)
        before = shapes
        for step in stage.steps:
            before, shapes = shapes, step(view, shapes)
        move = Similarity(*self._solver.dot(shapes[0] if len(shapes) == 1 else _median(shapes)).tolist())
        if not (move.departure() < _WORST_MOVE and move.size > _SMALLEST_TURN):
            move = Similarity(1, 0)
        return Fit(view, shapes, before, move)

    @cached_property
    def _solver(self) -> Points:
        """(2, n_points): takes a shape to the least-squares turn and shift from the mean to it."""
        return np.linalg.pinv(np.column_stack([self.mean, np.ones_like(self.mean)])).astype(np.complex64)


def _median(shapes: Points) -> Points:
    return np.sort(shapes.view(shapes.real.dtype), axis=0)[len(shapes) // 2].view(shapes.dtype)
