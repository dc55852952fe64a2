"""What the labelled points mean: which swap in a mirror, and whether they are 300-W's."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from facefit.arrays import Points
from facefit.errors import FacefitError
from facefit.geometry.scheme import IBUG_68, Indices, Scheme
from facefit.geometry.shape_model import align_shapes, learn_shape_model
from facefit.geometry.similarity import Similarity

Pairs = Sequence[tuple[int, int]]

_MOST_SHAPES = 2000  # That the main modes are taken from.
# Points pair up if each one's reflection is nearer to its partner than this share of the way to any other
# point, and on average within the second figure, in face sizes.
_CLEAR, _SYMMETRIC = 0.6, 0.03
# Points that lie to one side, such as one eye's, become others in a mirror, however symmetric they are.
_OFF_CENTRE = 0.12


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
    mirror, named = list(range(n_points)), [index for pair in pairs for index in np.ravel(pair).tolist()]
    if not (2 * len(pairs) == len(named) == len(set(named)) and set(named) <= set(mirror)):
        raise FacefitError(f"mirror pairs must name points from 0 to {n_points - 1}, each at most once")
    for one, other in pairs:
        mirror[one], mirror[other] = int(other), int(one)
    return tuple(mirror) if named else ()


def infer_mirror(shapes: Points) -> Indices:
    """Each point's partner across the vertical axis, or nothing if the aligned `shapes` are not symmetric.

    If most heads are turned one way their mean is lopsided, so shapes along the main modes are tried too.
    """
    if abs(shapes.real.mean()) > _OFF_CENTRE:
        return ()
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
        reflected = Similarity.between(reflected[mirror], shape)(reflected)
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
