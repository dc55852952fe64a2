"""The step of Explicit Shape Regression: ferns on differences of shape-indexed pixels."""

from dataclasses import dataclass

import numpy as np

from facefit.arrays import Floats, Integers, Points, expect_shape
from facefit.compiling import compiled
from facefit.descriptors.base import Views, sample_maps
from facefit.errors import FacefitError
from facefit.geometry.shape_model import ShapeModel
from facefit.geometry.similarity import similarity_solver


@dataclass(frozen=True, eq=False)
class Probes:
    """Shape-indexed pixels: each lies at an offset from a landmark, which turns and grows with the shape.

    anchors: (n_pixels,), the landmarks. offsets: (n_pixels,), beside `shape.mean`.
    """

    shape: ShapeModel
    anchors: Integers
    offsets: Points

    def turns(self, shapes: Points) -> Points:
        """The scale and roll of each of `shapes` against the mean: (..., n_points) -> (..., 1)."""
        return shapes @ similarity_solver(self.shape.mean)[:, :1]

    def move(self, shapes: Points, votes: Floats) -> Points:
        """Add `votes`, (..., n_parameters), turned and scaled as each of `shapes` is."""
        return shapes + self.turns(shapes) * (self.shape.decode(votes) - self.shape.mean)

    def read(self, views: Views, shapes: Points, turns: Points) -> Floats:
        """(n_shapes, n_points) -> (n_shapes, n_pixels), from maps with one cell for each pixel."""
        places = (shapes.take(self.anchors, axis=1) + turns * self.offsets) * views.descriptor.face
        centre = (1 + 1j) * (views.descriptor.side - 1) / 2
        return sample_maps(views.maps, places + centre)


@dataclass(frozen=True, eq=False)
class Ferns:
    """One step: each fern compares pairs of pixels, and the bin that it lands in holds a move.

    pairs: (n_ferns, depth, 2), of the probes' pixels.
    thresholds: (n_ferns, depth), on each pair's difference.
    moves: (n_ferns, 2 ** depth, n_parameters), along the shape model's basis.
    """

    probes: Probes
    pairs: Integers
    thresholds: Floats
    moves: Floats

    def __post_init__(self) -> None:
        expect_shape("the ferns' thresholds", self.thresholds, None, None)
        n_ferns, depth = self.thresholds.shape
        expect_shape("the ferns' pairs", self.pairs, n_ferns, depth, 2)
        expect_shape("the ferns' moves", self.moves, n_ferns, 2**depth, self.probes.shape.n_parameters)

    def __call__(self, views: Views, shapes: Points) -> Points:
        turns = self.probes.turns(shapes)
        pixels = self.probes.read(views, shapes, turns)
        return self.probes.move(shapes, vote(pixels, self.pairs, self.thresholds, self.moves))


@compiled(fastmath=True, nogil=True)
def vote(pixels: Floats, pairs: Integers, thresholds: Floats, moves: Floats) -> Floats:
    """The sum of all ferns' moves: (n_shapes, n_pixels) -> (n_shapes, n_parameters)."""
    if pairs.min() < 0 or pairs.max() >= pixels.shape[1]:
        raise FacefitError("a fern names a pixel that is not there")
    votes = np.zeros((len(pixels), moves.shape[2]), np.float32)
    for shape in range(len(pixels)):
        seen, total = pixels[shape], votes[shape]
        for fern in range(len(pairs)):
            leaf = 0
            for level in range(pairs.shape[1]):
                difference = seen[pairs[fern, level, 0]] - seen[pairs[fern, level, 1]]
                leaf |= int(difference > thresholds[fern, level]) << level
            move = moves[fern, leaf]
            for k in range(len(total)):
                total[k] += move[k]
    return votes
