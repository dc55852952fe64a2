"""The choices that turn distances into a score: which points count, and in what unit."""

import re
from dataclasses import dataclass

import numpy as np

from facefit.arrays import Floats, Integers, Points, to_points
from facefit.errors import FacefitError
from facefit.evaluation import measures
from facefit.geometry.similarity import Similarity
from facefit.model import load_model

_UNITS = {
    "eyes": (measures.outer_eye_distance, "the distance between the outer eye corners"),
    "pupils": (measures.pupil_distance, "the distance between the pupils"),
    "size": (measures.face_size, "the face's size"),
}
_PAIR = re.compile(r"\s*([0-9]{1,4})\s*,\s*([0-9]{1,4})\s*")
# Shapes of one scheme have nine points in ten within this share of a face's size of its mean.
_MAX_DEVIATION = 0.2
_MAX_COMPARED = 200


@dataclass(frozen=True, eq=False)
class Protocol:
    """What is scored, and how.

    faces: the indices of the labels that are scored.
    n_left_out: how many are not, because the points that give their unit are unlabelled.
    lengths: each scored face's unit, in pixels.
    unit: that length, in words.
    points: the indices of those that count.
    bound: the error up to which AUC is taken, and over which a fit is a failure.
    """

    faces: Integers
    n_left_out: int
    lengths: Floats
    unit: str
    points: tuple[int, ...]
    bound: float

    @classmethod
    def choose(cls, truth: Floats, unit: str | None, points: int | None, bound: float) -> Protocol:
        """truth: (n_faces, n_points, 2). See `evaluate` for the rest."""
        n_points = truth.shape[1]
        is_300w = has_scheme(truth, load_model("default").cascade.mean)
        if not 0 < bound <= 100:
            raise FacefitError(f"the bound must be over 0 and at most 100, not {bound}")
        if points not in (None, n_points) and not (is_300w and points in measures.SUBSETS):
            raise FacefitError(f"cannot score {points} points: only 300-W's 68 have subsets, of 51 and 49")
        unit = unit or ("eyes" if is_300w else "size")
        if unit in ("eyes", "pupils") and not is_300w:
            raise FacefitError(
                f"the unit {unit!r} needs 300-W's 68 points; for these labels, name two points, such as 0,1"
            )
        lengths, words = _lengths(truth, unit)
        counted = measures.SUBSETS[points] if points and points != n_points else tuple(range(n_points))
        scorable = (lengths > 0) & np.isfinite(truth[:, counted]).any(axis=(1, 2))
        if not scorable.any():
            raise FacefitError(f"no face has the points labelled that give {words}")
        return cls(np.flatnonzero(scorable), int((~scorable).sum()), lengths[scorable], words, counted, bound)


def has_scheme(truth: Floats, mean: Points) -> bool:
    """Whether labelled faces have the scheme of a model's `mean`: as many points, in the same order."""
    if truth.shape[1] != len(mean):
        return False
    shapes, counts = to_points(truth), np.isfinite(truth[..., 0]).sum(axis=1)
    fullest = shapes[counts == counts.max()]
    for shape in fullest[:: 1 + len(fullest) // _MAX_COMPARED]:
        known = np.isfinite(shape)
        gaps = np.abs(Similarity.between(shape[known], mean[known])(shape[known]) - mean[known])
        if np.quantile(gaps, 0.9) < _MAX_DEVIATION:
            return True
    return False


def _lengths(truth: Floats, unit: str) -> tuple[Floats, str]:
    if unit in _UNITS:
        measure, words = _UNITS[unit]
        return measure(truth), words
    pair = _PAIR.fullmatch(unit)
    if not pair or max(map(int, pair.groups())) >= truth.shape[1]:
        raise FacefitError(
            f"the unit must be eyes, pupils, size, or two points from 0 to {truth.shape[1] - 1} "
            f"such as 0,1; not {unit!r}"
        )
    one, other = map(int, pair.groups())
    return measures.distance_between(truth, [one], [other]), f"the distance from point {one} to point {other}"
