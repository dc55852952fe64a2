"""What the labelled points alone tell: their mean, the missing ones, and the scheme."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from facefit.arrays import Floats, Points, to_pairs, to_points
from facefit.errors import FacefitError
from facefit.shape.model import align_shapes, learn_shape_model
from facefit.shape.scheme import IBUG_68, Indices, Scheme
from facefit.shape.similarity import Similarity

Pairs = Sequence[tuple[int, int]]

_N_ROUNDS = 6
_MOST_SHAPES = 2000  # That a mean or a covariance is taken from.
# Points pair up if each one's reflection is nearer to its partner than this share of the way to any other
# point, and on average within the second figure, in face sizes.
_CLEAR, _SYMMETRIC = 0.6, 0.03


def tight_frame(points: Points) -> Similarity:
    """The upright frame of the box around `points`. A thin box counts as a quarter as wide as it is long."""
    low, high = to_pairs(points).min(axis=0), to_pairs(points).max(axis=0)
    sides = np.maximum(high - low, (high - low).max() / 4)
    return Similarity(complex(np.sqrt(sides.prod())), complex(*(low + high) / 2))


def complete(shapes: Points) -> Points:
    """Put each unlabelled (NaN) point of (n_shapes, n_points) where the shape's other points make it likely."""
    known = np.isfinite(shapes)
    if known.all():
        return shapes
    if not known.any(axis=0).all():
        raise FacefitError(f"point {known.any(axis=0).argmin()} (counting from 0) is labelled in no photo")
    mean = _patchy_mean(shapes, known)
    frames = [_frame_by(mean, shape, given) for shape, given in zip(shapes, known, strict=True)]
    local = np.array([frame.inverse()(shape) for frame, shape in zip(frames, shapes, strict=True)])
    offsets, given = (
        to_pairs(np.where(known, local - mean, 0)).reshape(len(shapes), -1),
        known.repeat(2, axis=1),
    )
    for _ in range(3):
        offsets = _likeliest(offsets, given)
    guesses = mean + to_points(offsets.reshape(len(shapes), -1, 2))
    return np.where(known, shapes, [frame(guess) for frame, guess in zip(frames, guesses, strict=True)])


def _frame_by(mean: Points, shape: Points, given: np.ndarray) -> Similarity:
    return Similarity.between(mean[given], shape[given])


def _patchy_mean(shapes: Points, known: np.ndarray) -> Points:
    """A Procrustes mean of shapes with gaps. It grows from the fullest shape."""
    mean = shapes[known.sum(axis=1).argmax()]
    mean = tight_frame(mean[np.isfinite(mean)]).inverse()(mean)
    for _ in range(_N_ROUNDS):
        sums, counts = np.zeros_like(mean), np.zeros(len(mean), np.float32)
        for shape, given in zip(shapes, known, strict=True):
            shared = given & np.isfinite(mean)
            if len(set(shape[shared])) >= 2 and len(set(mean[shared])) >= 2:
                sums[given] += _frame_by(mean, shape, shared).inverse()(shape[given])
                counts += given
        mean = np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
    if np.isnan(mean).any():
        raise FacefitError(f"point {np.isnan(mean).argmax()} is never labelled together with the others")
    return mean


def _likeliest(offsets: Floats, given: np.ndarray) -> Floats:
    """The Gaussian's conditional mean for what is not `given`: one round of expectation maximisation."""
    covariance = offsets.T @ offsets / len(offsets)
    variances, axes = (part[..., -40:] for part in np.linalg.eigh(covariance))
    modes, noise = axes * np.sqrt(variances.clip(0)), 0.02 * covariance.diagonal().mean() + 1e-8
    filled = offsets.copy()
    for row, seen in zip(filled, given, strict=True):
        if not seen.all():
            normal = modes[seen].T @ modes[seen] + noise * np.eye(modes.shape[1])
            row[~seen] = modes[~seen] @ np.linalg.solve(normal, row[seen] @ modes[seen])
    return filled


def learn_scheme(shapes: Points, mean: Points, pairs: Pairs | None) -> Scheme:
    """300-W's scheme if the points lie as its do, or else a plain one. `pairs` overrides the mirror.

    mean: upright, in face coordinates.
    """
    if _lies_as_ibug(mean):
        return IBUG_68 if pairs is None else replace(IBUG_68, mirror=mirror_of(pairs, len(mean)))
    mirror = infer_mirror(align_shapes(shapes, mean)) if pairs is None else mirror_of(pairs, len(mean))
    return Scheme(f"custom{len(mean)}", len(mean), mirror)


def mirror_of(pairs: Pairs, n_points: int) -> Indices:
    """Points in no pair lie on the midline. No pairs at all means no mirror."""
    mirror, named = list(range(n_points)), [index for pair in pairs for index in pair]
    if len(set(named)) < len(named) or not set(named) <= set(mirror):
        raise FacefitError(f"mirror pairs must name points from 0 to {n_points - 1}, each at most once")
    for one, other in pairs:
        mirror[one], mirror[other] = other, one
    return tuple(mirror) if pairs else ()


def infer_mirror(shapes: Points) -> Indices:
    """Each point's partner across the vertical axis, or nothing if the aligned `shapes` are not symmetric.

    If most heads are turned one way their mean is lopsided, so shapes along the main modes are tried too.
    """
    model = learn_shape_model(shapes[:_MOST_SHAPES], 7)
    modes = np.diag(model.encode(shapes).std(axis=0))[4:]
    candidates = [model.mean, *(model.decode(mode * size) for mode in modes for size in (-1, -0.5, 0.5, 1))]
    gap, mirror = min(map(_pair_up, candidates))
    return mirror if gap < _SYMMETRIC else ()


def _pair_up(shape: Points) -> tuple[float, Indices]:
    """The mean gap between the reflected points and their partners, infinite if one is unclear, and these."""
    mirror, reflected = np.arange(len(shape)), 2 * shape.mean().real - shape.conj()
    for _ in range(3):
        mirror = np.abs(shape[:, None] - reflected).argmin(axis=1)
        if len(set(reflected[mirror])) < 2:
            return np.inf, ()
        turn, shift = Similarity.between(reflected[mirror], shape)
        reflected = Similarity(turn, shift)(reflected)
    gaps = np.sort(np.abs(shape[:, None] - reflected), axis=1)
    clear = (gaps[:, 0] < _CLEAR * gaps[:, 1]).all() and (mirror[mirror] == np.arange(len(shape))).all()
    return (float(gaps[:, 0].mean()), tuple(mirror.tolist())) if clear else (np.inf, ())


def _lies_as_ibug(mean: Points) -> bool:
    """Whether 300-W's outlines run smoothly through `mean`, with each part on its own side."""
    if len(mean) != IBUG_68.n_points:
        return False
    smooth = all(abs(mean[a] - mean[b]) < 0.25 for line in IBUG_68.lines for a, b in pairwise(line))
    left_to_right = [(0, 8, 16), (17, 21, 22, 26), (36, 39, 42, 45), (31, 33, 35), (48, 60, 51, 64, 54)]
    downwards = [(19, 37, 41), (24, 44, 46), (27, 30, 33, 51, 62, 57, 8)]
    return (
        smooth
        and all((np.diff(mean.real[list(chain)]) > 0).all() for chain in left_to_right)
        and all((np.diff(mean.imag[list(chain)]) > 0).all() for chain in downwards)
    )
