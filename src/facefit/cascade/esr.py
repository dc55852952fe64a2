"""Explicit Shape Regression (Cao, Wei, Wen and Sun, CVPR 2012): boosted ferns on pixel differences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from facefit.arrays import Floats, Integers, Points, expect_shape
from facefit.cascade.regression import to_half_precision
from facefit.cascade.trials import Trials
from facefit.compiling import compiled
from facefit.descriptors.base import View, sample_map
from facefit.errors import FacefitError
from facefit.shape.model import ShapeModel

_N_PIXELS, _N_FERNS, _DEPTH = 400, 500, 5  # The paper's P, K and F.
_SHRINKAGE = 1000  # β: a bin with few trials moves them little.
_REACH = 0.06, 0.25  # Of a pixel from its landmark, in face sizes. It narrows as the errors fall.
# Ferns move the faces that they learned from further than any others. So that later steps see errors as
# large as real ones, a training shape makes only a random share of its move.
_EFFECT = 0.4, 1.0
_MOST_COMPARED = 4096  # Trials on which correlations are measured.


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
        centred = self.shape.mean - self.shape.mean.mean()
        return np.vecdot(centred, shapes)[..., None] / np.vdot(centred, centred).real

    def read(self, view: View, shapes: Points, turns: Points) -> Floats:
        """(n_shapes, n_points) -> (n_shapes, n_pixels), from a map with one cell for each pixel."""
        places = (shapes[:, self.anchors] + turns * self.offsets) * view.descriptor.face
        return sample_map(view.map, places + (1 + 1j) * (len(view.map) - 1) / 2)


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

    def __call__(self, view: View, shapes: Points) -> Points:
        turns = self.probes.turns(shapes)
        pixels = self.probes.read(view, shapes, turns)
        return _apply(self.probes, shapes, _vote(pixels, self.pairs, self.thresholds, self.moves))


def learn_steps(
    trials: Trials, shapes: Sequence[ShapeModel], rng: np.random.Generator
) -> Iterator[tuple[Ferns, Trials]]:
    """One step for each of `shapes`, with the trials as it leaves them."""
    for shape in shapes:
        reach = float(np.clip(2 * trials.errors.mean(), *_REACH))
        offsets = reach * rng.uniform(-1, 1, (_N_PIXELS, 2)).view(np.complex128)[:, 0]
        probes = Probes(shape, rng.integers(len(shape.mean), size=_N_PIXELS), offsets.astype(np.complex64))
        turns = probes.turns(trials.shapes)
        pixels = np.concatenate(
            [probes.read(trials.view(i), trials.shapes[i], turns[i]) for i in range(len(trials))]
        )
        wanted = shape.encode((trials.truth[:, None] - trials.shapes) / turns + shape.mean)
        ferns = Ferns(probes, *_boost(pixels, wanted.reshape(len(pixels), -1), rng))
        votes = _vote(pixels, ferns.pairs, ferns.thresholds, ferns.moves)
        effect = rng.uniform(*_EFFECT, (*wanted.shape[:2], 1)).astype(np.float32)
        trials = trials.moved(_apply(probes, trials.shapes, effect * votes.reshape(wanted.shape)))
        yield ferns, trials


def _apply(probes: Probes, shapes: Points, votes: Floats) -> Points:
    return shapes + probes.turns(shapes) * (probes.shape.decode(votes) - probes.shape.mean)


def _boost(pixels: Floats, residuals: Floats, rng: np.random.Generator) -> tuple[Integers, Floats, Floats]:
    """Fit each fern to what the earlier ones left of `residuals`, (n, n_parameters)."""
    columns, every = np.ascontiguousarray(pixels.T), -(-len(pixels) // _MOST_COMPARED)
    compared = np.ascontiguousarray(columns[:, ::every] - columns[:, ::every].mean(axis=1, keepdims=True))
    covariance = compared @ compared.T
    variances = covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance
    inverse_spreads = 1 / np.sqrt(variances.clip(0) + 1e-3 * variances.mean() + 1e-9)
    ferns = []
    for _ in range(_N_FERNS):
        directions = rng.standard_normal((residuals.shape[1], _DEPTH), np.float32)
        pairs = _most_correlated((residuals[::every] @ directions).T @ compared.T, inverse_spreads)
        differences = columns[pairs[:, 0]] - columns[pairs[:, 1]]
        thresholds = np.array([np.quantile(row[:256], rng.uniform(0.3, 0.7)) for row in differences], "f4")
        bins = (2 ** np.arange(_DEPTH, dtype=np.float32) @ (differences > thresholds[:, None])).astype(
            np.intp
        )
        moves = to_half_precision(_bin_moves(bins, residuals))
        _subtract(residuals, moves, bins)
        ferns.append((pairs, thresholds, moves))
    pairs, thresholds, moves = map(np.stack, zip(*ferns, strict=True))
    return pairs, thresholds, moves


def _most_correlated(covariances: Floats, inverse_spreads: Floats) -> Integers:
    """For each row of a target's covariances with the pixels, the pair whose difference follows it best."""
    best = [np.argmax((row[:, None] - row) * inverse_spreads) for row in covariances]
    return np.column_stack(np.unravel_index(best, inverse_spreads.shape))


@compiled(fastmath=True)
def _bin_moves(bins: Integers, residuals: Floats) -> Floats:
    """δS = Σ residuals / (count + β), for each bin."""
    sums = np.zeros((2**_DEPTH, residuals.shape[1]), np.float32)
    counts = np.full((2**_DEPTH, 1), _SHRINKAGE, np.float32)
    for trial in range(len(bins)):
        counts[bins[trial], 0] += 1
        total, residual = sums[bins[trial]], residuals[trial]
        for k in range(len(total)):
            total[k] += residual[k]
    return sums / counts


@compiled(fastmath=True)
def _subtract(residuals: Floats, moves: Floats, bins: Integers) -> None:
    for trial in range(len(bins)):
        residual, move = residuals[trial], moves[bins[trial]]
        for k in range(len(move)):
            residual[k] -= move[k]


@compiled(fastmath=True, nogil=True)
def _vote(pixels: Floats, pairs: Integers, thresholds: Floats, moves: Floats) -> Floats:
    """The sum of all ferns' moves: (n_shapes, n_pixels) -> (n_shapes, n_parameters)."""
    if pairs.min() < 0 or pairs.max() >= pixels.shape[1]:
        raise FacefitError("a fern names a pixel that is not there")
    votes = np.zeros((len(pixels), moves.shape[2]), np.float32)
    for shape in range(len(pixels)):
        seen, vote = pixels[shape], votes[shape]
        for fern in range(len(pairs)):
            leaf = 0
            for level in range(pairs.shape[1]):
                difference = seen[pairs[fern, level, 0]] - seen[pairs[fern, level, 1]]
                leaf |= int(difference > thresholds[fern, level]) << level
            move = moves[fern, leaf]
            for k in range(len(vote)):
                vote[k] += move[k]
    return votes
