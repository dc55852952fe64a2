"""The one fitting loop, for any number of faces and of starts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from facefit.arrays import Points
from facefit.cascade.confidence import Confidence
from facefit.cascade.fits import Fits
from facefit.cascade.stage import Stage, StageFits
from facefit.errors import FacefitError
from facefit.geometry.similarity import Similarity, similarity_solver
from facefit.geometry.transforms import IDENTITY, Transforms, apply, compose, departures, unapply
from facefit.picture import Picture
from facefit.records import concatenate, put, take

# A fit that departs further than this from its crop, or shrinks more, has diverged.
_MAX_DEPARTURE = 2.0
_MIN_SCALE = 0.25
_BATCH = 32  # The most faces whose maps are held at once.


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
        self,
        picture: Picture,
        transforms: Transforms,
        starts: Points | None = None,
        *,
        predicted: bool = False,
        hopeless: float = 0.0,
    ) -> Fits:
        """Fit the face near each of `transforms`, (n, 2). See `run` for the options.

        starts: (n_starts, n_points), for all faces alike. By default the mean shape is the only one.
        """
        starts = self.mean[None] if starts is None else starts
        if not len(transforms):
            return Fits.empty(len(self.mean))
        batches = []
        for start in range(0, len(transforms), _BATCH):
            some = transforms[start : start + _BATCH]
            last = self.run(picture, some, starts, predicted=predicted, hopeless=hopeless)
            batches.append(self.to_fits(last))
        return concatenate(batches)

    def run(
        self,
        picture: Picture,
        transforms: Transforms,
        starts: Points,
        *,
        predicted: bool = False,
        hopeless: float = 0.0,
    ) -> StageFits:
        """Take at least one face through every stage, and return the last pass of each.

        starts: as for `Stage.fit`, in the face coordinates of `transforms`.
        predicted: the transforms are a tracker's, and steadier than an early stage's, so all stages use them.
        hopeless: a face whose confidence is under this gets no further pass.
        """
        *early, last = self.stages
        for stage in early:
            fits = self._run_stage(stage, picture, transforms, starts, hopeless)
            if not predicted:
                transforms = compose(fits.views.transforms, self.moves(fits.shapes))
            starts = _shapes_in(transforms, fits)
        return self._run_stage(last, picture, transforms, starts, hopeless)

    def to_fits(self, fits: StageFits) -> Fits:
        """The median of each face's shapes, in pixels."""
        crops = fits.views.transforms
        points = apply(crops, _median(fits.shapes))
        transforms = compose(crops, self.moves(fits.shapes))
        return Fits(points, transforms, fits.confidence, fits.visibility, {})

    def moves(self, shapes: Points) -> Transforms:
        """Where each face lies in its crop: (n, n_starts, n_points) -> (n, 2).

        It is the identity if the crop was placed exactly, and also if the fit has diverged.
        """
        moves = np.matvec(self.solver.T, _median(shapes))
        for row, move in enumerate(map(Similarity._make, moves.tolist())):
            if not (move.departure() < _MAX_DEPARTURE and move.size > _MIN_SCALE):
                moves[row] = IDENTITY
        return moves

    def with_confidence(self, confidence: Confidence) -> Cascade:
        """The same cascade, with `confidence` for the shapes that it ends in."""
        *early, last = self.stages
        return Cascade(self.mean, (*early, replace(last, confidence=confidence)))

    @cached_property
    def solver(self) -> Points:
        """(n_points, 2): any shapes times this give their transforms."""
        return similarity_solver(self.mean)

    def _run_stage(
        self, stage: Stage, picture: Picture, transforms: Transforms, starts: Points, hopeless: float
    ) -> StageFits:
        """Run a stage, and again for the faces whose crops prove to be badly placed."""
        fits = stage.fit(stage.descriptor.look(picture, transforms), starts)
        for _ in range(stage.n_passes - 1):
            moves = self.moves(fits.shapes)
            (rows,) = ((departures(moves) >= stage.settled) & (fits.confidence >= hopeless)).nonzero()
            if not len(rows):
                break
            transforms = compose(fits.views.transforms, moves)
            starts = _shapes_in(transforms, fits)
            again = stage.fit(stage.descriptor.look(picture, transforms[rows]), starts[rows])
            if len(rows) == len(transforms):
                fits = again
            else:
                fits = take(fits, np.arange(len(transforms)))  # A copy, as some arrays are the caller's.
                put(fits, rows, again)
        return fits


def _shapes_in(transforms: Transforms, fits: StageFits) -> Points:
    """The fits' shapes, in the face coordinates of other crops."""
    points = apply(fits.views.transforms[:, None], fits.shapes)
    return unapply(transforms[:, None], points)


def _median(shapes: Points) -> Points:
    """(n, n_starts, n_points) -> (n, n_points), for x and y apart."""
    n_starts = shapes.shape[1]
    if n_starts > 1:
        shapes = np.sort(shapes.view(np.float32), axis=1).view(np.complex64)
    return shapes[:, n_starts // 2]
