"""One stage: cut all crops, describe them, and step all shapes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Points
from facefit.cascade.confidence import Confidence, SummaryConfidence
from facefit.cascade.steps import Guess, Step
from facefit.descriptors.base import Descriptor, Views
from facefit.errors import FacefitError


class StageFits(NamedTuple):
    """Where a stage left the shapes of n faces.

    shapes: (n, n_starts, n_points), in the views' face coordinates.
    before: the same, before the last step.
    confidence: (n,), in each face's first shape. visibility: (n, n_points), of that shape's points.
    """

    views: Views
    shapes: Points
    before: Points
    confidence: Floats
    visibility: Floats


@dataclass(frozen=True, eq=False)
class Stage:
    """The steps that share one crop and its map.

    guess: replaces the first start.
    confidence: without one, every probability is 1.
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

    def fit(self, views: Views, starts: Points) -> StageFits:
        """Take each face's starts through the steps.

        starts: (n, n_starts, n_points) in face coordinates, or (n_starts, n_points) for all faces alike.
        """
        n_starts, n_points = starts.shape[-2:]
        size = len(views.transforms), n_starts, n_points
        first = np.empty(size, np.complex64)
        first[...] = starts
        if self.guess is not None:
            first[:, 0] = self.guess(views.summaries)
        before = shapes = first.reshape(-1, n_points)
        for step in self.steps:
            before = shapes
            shapes = step(views, shapes)
        return self.rate(views, shapes.reshape(size), before.reshape(size))

    def rate(self, views: Views, shapes: Points, before: Points) -> StageFits:
        """Add the confidence and the visibility to shapes that are final."""
        first = shapes[:, 0]
        if self.confidence is None:
            certain = np.ones(first.shape, np.float32)
            return StageFits(views, shapes, before, certain[:, 0].copy(), certain)
        confidence, visibility = self.confidence(views, first, before[:, 0])
        return StageFits(views, shapes, before, confidence, visibility)
