"""Learning how far to trust a fit, from good fits, failed ones, and fits to things that are not faces."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Integers
from facefit.cascade.confidence import Confidence, evidence
from facefit.cascade.fitting import Cascade
from facefit.cascade.stage import StageFits
from facefit.geometry.similarity import Similarity
from facefit.geometry.transforms import stack
from facefit.picture import Picture
from facefit.training.augmentation import CROP_TRANSFORM, Example
from facefit.training.perturbation import jitter
from facefit.training.regression import regress_odds

# A fit is right up to the first mean error and wrong from the second, in face sizes. A face's outer eye
# corners lie about 0.6 apart, so these are 8% and 18% of that distance.
_RIGHT, _WRONG = 0.048, 0.108
_MOST_NUMBERS = 40_000_000  # Of evidence, in memory at once.


class _Fits(NamedTuple):
    """evidence: (n, n_evidence). quality: (n,) from 0 to 1. visibility: (n, n_points), NaN if unknown."""

    evidence: Floats
    quality: Floats
    visibility: Floats
    halves: Integers


def learn_confidence(
    cascade: Cascade, examples: Sequence[Example], backgrounds: Sequence[Picture], rng: np.random.Generator
) -> Confidence:
    """backgrounds: crops like the examples', with no face in the middle."""
    fit = _fit(cascade, examples[0].picture, CROP_TRANSFORM)
    n_points, n_features = fit.views.sample(fit.shapes).shape[-2:]
    n_local = n_points * n_features
    n_fits = min(2 * len(examples), _MOST_NUMBERS // n_local)
    fits = _make_fits(cascade, examples, backgrounds, n_fits, rng)
    centre, spread = fits.evidence.mean(axis=0), fits.evidence.std(axis=0) + 1e-4
    spread[:n_local] = spread[:n_local].mean()
    np.divide(np.subtract(fits.evidence, centre, out=fits.evidence), spread, out=fits.evidence)

    weights, bias = _learn_quality(fits, n_local)
    weights /= spread
    point_weights, point_bias = [], []
    for point in range(n_points):
        columns = np.r_[point * n_features : (point + 1) * n_features, n_local : len(centre) - 1]
        own_weights, own_bias = _learn_visibility(fits.evidence[:, columns], fits.visibility[:, point])
        point_weights.append(own_weights / spread[columns])
        point_bias.append(own_bias - point_weights[-1] @ centre[columns])
    local, summary = np.hsplit(np.array(point_weights, np.float32), [n_features])
    bias -= float(weights @ centre)
    return Confidence(weights, bias, local.copy(), summary.copy(), np.array(point_bias, np.float32))


def _make_fits(
    cascade: Cascade,
    examples: Sequence[Example],
    backgrounds: Sequence[Picture],
    n_fits: int,
    rng: np.random.Generator,
) -> _Fits:
    """Of ten fits, five start well, two badly, one a quarter or half turn off, and two on a background."""
    rows, quality, halves = [], np.zeros(n_fits, np.float32), np.zeros(n_fits, np.intp)
    visibility = np.full((n_fits, len(cascade.mean)), np.nan, np.float32)
    for number in range(n_fits):
        example, kind = examples[number % len(examples)], (number + number // len(examples) * 5) % 10
        if kind >= 8 and backgrounds:
            index = int(rng.integers(len(backgrounds)))
            fit, halves[number] = (
                _fit(cascade, backgrounds[index], CROP_TRANSFORM.after(jitter(1, rng))),
                index % 2,
            )
        else:
            error = jitter(0.7 if kind < 5 else 4, rng)
            if kind == 7:
                error = jitter(1, rng).after(Similarity(1j ** int(rng.integers(1, 4)), 0))
            transform = Similarity.between(cascade.mean, example.points)
            fit, halves[number] = _fit(cascade, example.picture, transform.after(error)), example.group % 2
            distance = np.abs(cascade.to_fits(fit).points[0] - example.points).mean() / transform.size
            quality[number] = np.interp(distance, [_RIGHT, _WRONG], [1, 0])
            if distance < _WRONG:
                visibility[number] = example.visibility
        shapes = fit.shapes[:, 0]
        rows.append(evidence(fit.views, fit.views.sample(shapes), shapes - fit.before[:, 0]))
    return _Fits(np.concatenate(rows), quality, visibility, halves)


def _fit(cascade: Cascade, picture: Picture, transform: Similarity) -> StageFits:
    return cascade.run(picture, stack([transform]), cascade.mean[None])


def _learn_quality(fits: _Fits, n_local: int) -> tuple[Floats, float]:
    """Score the landmarks' features, then weigh that score against the rest of the evidence.

    Each half of the faces is scored by the other half's regression, so the weighing is not overconfident.
    """
    scores, models = np.zeros(len(fits.quality), np.float32), []
    for half in (0, 1):
        training = fits.halves == half
        weights, bias = regress_odds(fits.evidence[training, :n_local], fits.quality[training], 0.3)
        scores[~training] = (fits.evidence[:, :n_local] @ weights + bias)[~training]
        models.append(np.append(weights, np.float32(bias)))
    weights, bias = regress_odds(np.column_stack([scores, fits.evidence[:, n_local:]]), fits.quality, 0.003)
    local = weights[0] * np.mean(models, axis=0)
    return np.concatenate([local[:-1], weights[1:]]), bias + float(local[-1])


def _learn_visibility(inputs: Floats, visibility: Floats) -> tuple[Floats, float]:
    known = np.isfinite(visibility)
    if not known.any():
        return np.zeros(inputs.shape[1], np.float32), 0.0
    return regress_odds(inputs[known], visibility[known], 0.01)
