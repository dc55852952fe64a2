"""Learn PIEFA's subspace and its threshold from labelled faces (section 5.1)."""

from collections.abc import Sequence

import numpy as np

from facefit.arrays import Floats, Points, to_pairs
from facefit.cascade.fitting import Cascade
from facefit.geometry.pca import principal_components
from facefit.geometry.similarity import Similarity
from facefit.geometry.transforms import stack
from facefit.picture import Picture
from facefit.tracking.piefa.decomposition import decompose_one, group_lengths
from facefit.tracking.piefa.prior import Prior
from facefit.tracking.piefa.representation import represent

_MOST_FACES = 600
_MOST_SAMPLES = 60_000  # Of landmarks, so that a scheme of many points takes no longer.
_N_AXES, _N_DIMENSIONS = 10, 24
# A perturbed shape has this share of its points moved, by this much in each direction, in face sizes.
_MOVED_SHARE, _MOVED_BY = 0.2, 0.1


def learn_prior(cascade: Cascade, faces: Sequence[tuple[Picture, Points]], seed: int = 0) -> Prior:
    """Learn over the descriptor of `cascade`'s last stage.

    faces: pictures, each with a face's true points in pixels, (n_points,), NaN where unlabelled.
    """
    rng = np.random.default_rng(seed)
    chosen = rng.permutation(len(faces))[: min(_MOST_FACES, _MOST_SAMPLES // len(cascade.mean))]
    samples = [_sample(cascade, picture, points, rng) for picture, points in (faces[n] for n in chosen)]
    shapes, features = (np.stack(column, axis=1) for column in zip(*samples, strict=True))

    axes = np.stack([_principal_axes(features[0, :, point], _N_AXES) for point in range(shapes.shape[2])])
    appearances = np.einsum("nlf,laf->nla", features[0], axes)
    balance = _spread(appearances) / _spread(to_pairs(shapes[0]))
    parts = np.concatenate([balance * to_pairs(shapes[0]), appearances], axis=2)
    centre = parts.mean(axis=0)
    # Few faces would span themselves exactly, and leave no error to take the scale from.
    rows = (parts - centre).reshape(len(parts), -1)
    subspace = principal_components(rows, min(_N_DIMENSIONS, len(parts) // 4 + 1)).axes
    residuals = group_lengths(rows - rows @ subspace.T @ subspace, parts.shape[2])
    unit = max(float(residuals.mean()), 0.1 * _spread(appearances))

    prior = Prior(axes / unit, balance / unit, centre / unit, subspace, 0.0)
    true, perturbed = (_mean_errors(prior, *pair) for pair in zip(shapes, features, strict=True))
    return Prior(prior.axes, prior.balance, prior.centre, subspace, best_threshold(true, perturbed))


def best_threshold(true: Floats, perturbed: Floats) -> float:
    """τ: the error that leaves the most true shapes below it and the most perturbed ones above."""
    errors = np.sort(np.concatenate([true, perturbed]))
    cuts = (errors[1:] + errors[:-1]) / 2
    passed = [np.searchsorted(np.sort(group), cuts) / len(group) for group in (true, perturbed)]
    return float(cuts[np.argmax(passed[0] - passed[1])])


def _sample(
    cascade: Cascade, picture: Picture, points: Points, rng: np.random.Generator
) -> tuple[Points, Floats]:
    """A face's true shape and a perturbed one, (2, n_points), and their features."""
    known = np.isfinite(points)
    if not known.all():
        start = Similarity.between(cascade.mean[known], points[known])
        points = np.where(known, points, cascade.fit(picture, stack([start])).points[0])
    transform = Similarity.between(cascade.mean, points)
    shapes = np.tile(transform.inverse()(points), (2, 1)).astype(np.complex64)
    moved = rng.choice(len(points), max(int(_MOVED_SHARE * len(points)), 1), replace=False)
    shapes[1, moved] += rng.normal(0, _MOVED_BY, 2 * len(moved)).view(np.complex128)
    return shapes, cascade.stages[-1].descriptor.look(picture, stack([transform])).sample(shapes)


def _principal_axes(rows: Floats, n_axes: int) -> Floats:
    """(n, n_features) -> (n_axes, n_features). Axes beyond those that the rows span are 0."""
    axes = principal_components(rows - rows.mean(axis=0), n_axes).axes
    return np.pad(axes, ((0, n_axes - len(axes)), (0, 0)))


def _spread(values: Floats) -> float:
    """The mean distance of (n, n_points, size) from each landmark's mean. ρ is a ratio of two of these."""
    return float(np.linalg.norm(values - values.mean(axis=0), axis=2).mean()) + 1e-3


def _mean_errors(prior: Prior, shapes: Points, features: Floats) -> Floats:
    parts = represent(prior, shapes, features)
    return np.array([decompose_one(part, prior.subspace).errors.mean() for part in parts])
