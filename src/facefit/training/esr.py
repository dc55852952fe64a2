"""Explicit Shape Regression (Cao, Wei, Wen and Sun, CVPR 2012): boosted ferns on pixel differences."""

from collections.abc import Iterator, Sequence

import numpy as np

from facefit.arrays import Floats, Integers
from facefit.cascade.ferns import Ferns, Probes, vote
from facefit.compiling import compiled
from facefit.geometry.shape_model import ShapeModel
from facefit.training.regression import to_half_precision
from facefit.training.samples import Samples

_N_PIXELS, _N_FERNS, _DEPTH = 400, 500, 5  # The paper's P, K and F.
_SHRINKAGE = 1000  # β: a bin with few samples moves them little.
_REACH = 0.06, 0.25  # Of a pixel from its landmark, in face sizes. It narrows as the errors fall.
# Ferns move the faces that they learned from further than any others. So that later steps see errors as
# large as real ones, a training shape makes only a random share of its move.
_EFFECT = 0.4, 1.0
_MOST_COMPARED = 4096  # Samples on which correlations are measured.


def learn_steps(
    samples: Samples, shapes: Sequence[ShapeModel], rng: np.random.Generator
) -> Iterator[tuple[Ferns, Samples]]:
    """One step for each of `shapes`, with the samples as it leaves them."""
    for shape in shapes:
        reach = float(np.clip(2 * samples.errors.mean(), *_REACH))
        offsets = reach * rng.uniform(-1, 1, (_N_PIXELS, 2)).view(np.complex128)[:, 0]
        probes = Probes(shape, rng.integers(len(shape.mean), size=_N_PIXELS), offsets.astype(np.complex64))
        turns = probes.turns(samples.shapes)
        pixels = np.concatenate(
            [probes.read(samples.view(i), samples.shapes[i], turns[i]) for i in range(len(samples))]
        )
        wanted = shape.encode((samples.truth[:, None] - samples.shapes) / turns + shape.mean)
        ferns = Ferns(probes, *_boost(pixels, wanted.reshape(len(pixels), -1), rng))
        votes = vote(pixels, ferns.pairs, ferns.thresholds, ferns.moves)
        effect = rng.uniform(*_EFFECT, (*wanted.shape[:2], 1)).astype(np.float32)
        samples = samples.moved(probes.move(samples.shapes, effect * votes.reshape(wanted.shape)))
        yield ferns, samples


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
        bits = differences > thresholds[:, None]
        bins = (2 ** np.arange(_DEPTH, dtype=np.float32) @ bits).astype(np.intp)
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
    for sample in range(len(bins)):
        counts[bins[sample], 0] += 1
        total, residual = sums[bins[sample]], residuals[sample]
        for k in range(len(total)):
            total[k] += residual[k]
    return sums / counts


@compiled(fastmath=True)
def _subtract(residuals: Floats, moves: Floats, bins: Integers) -> None:
    for sample in range(len(bins)):
        residual, move = residuals[sample], moves[bins[sample]]
        for k in range(len(move)):
            residual[k] -= move[k]
