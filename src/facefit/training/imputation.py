"""Filling in the points that some labels lack."""

import numpy as np
from numpy.typing import NDArray

from facefit.arrays import Floats, Points, to_pairs, to_points
from facefit.errors import FacefitError
from facefit.geometry.pca import principal_components
from facefit.geometry.similarity import Similarity
from facefit.training.shapes import tight_transform

Mask = NDArray[np.bool_]

_N_ROUNDS, _N_MODES = 4, 40


def impute_points(shapes: Points) -> Points:
    """Put each NaN point of (n_shapes, n_points) where the shape's other points make it likeliest."""
    known = np.isfinite(shapes)
    if known.all():
        return shapes
    if not known.any(axis=0).all():
        raise FacefitError(f"point {known.any(axis=0).argmin()} (counting from 0) is labelled in no photo")
    mean = _mean_with_gaps(shapes, known)
    transforms = [_transform_by(mean, shape, given) for shape, given in zip(shapes, known, strict=True)]
    local = np.array(
        [transform.inverse()(shape) for transform, shape in zip(transforms, shapes, strict=True)]
    )
    offsets = to_pairs(np.where(known, local - mean, 0)).reshape(len(shapes), -1)
    for _ in range(_N_ROUNDS):
        offsets = _conditional_mean(offsets, known.repeat(2, axis=1))
    guesses = mean + to_points(offsets.reshape(len(shapes), -1, 2))
    return np.where(
        known, shapes, [transform(guess) for transform, guess in zip(transforms, guesses, strict=True)]
    )


def _transform_by(mean: Points, shape: Points, given: Mask) -> Similarity:
    return Similarity.between(mean[given], shape[given])


def _mean_with_gaps(shapes: Points, known: Mask) -> Points:
    """A Procrustes mean of shapes with gaps. It grows from the fullest shape."""
    mean = shapes[known.sum(axis=1).argmax()]
    mean = tight_transform(mean[np.isfinite(mean)]).inverse()(mean)
    for _ in range(_N_ROUNDS):
        sums, counts = np.zeros_like(mean), np.zeros(len(mean), np.float32)
        for shape, given in zip(shapes, known, strict=True):
            shared = given & np.isfinite(mean)
            if len(set(shape[shared])) >= 2 and len(set(mean[shared])) >= 2:
                sums[given] += _transform_by(mean, shape, shared).inverse()(shape[given])
                counts += given
        mean = np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
    if np.isnan(mean).any():
        raise FacefitError(f"point {np.isnan(mean).argmax()} is never labelled together with the others")
    return mean


def _conditional_mean(offsets: Floats, given: Mask) -> Floats:
    """The Gaussian's conditional mean for what is not `given`: one round of expectation maximisation."""
    axes, variances = principal_components(offsets, _N_MODES)
    modes, noise = axes.T * np.sqrt(variances), 0.02 * np.square(offsets).mean() + 1e-8
    filled = offsets.copy()
    for row, seen in zip(filled, given, strict=True):
        if not seen.all():
            normal = modes[seen].T @ modes[seen] + noise * np.eye(modes.shape[1])
            row[~seen] = modes[~seen] @ np.linalg.solve(normal, row[seen] @ modes[seen])
    return filled
