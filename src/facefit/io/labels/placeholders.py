"""Telling a missing point that is written as 0,0 or the like from a true point at the picture's corner."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from facefit.arrays import Points, to_pairs, to_points
from facefit.errors import FacefitError
from facefit.geometry.similarity import Similarity
from facefit.io.labels.label import Label, Mask, possible_placeholders
from facefit.io.labels.problems import Problems

# A true point deviates from the mean shape no more than this share of the other labels' points do,
_QUANTILE = 0.99
# or, since there may be few of those, by no more than this share of the face's extent.
_MIN_TOLERANCE = 0.15
_MAX_COMPARED = 300
_FEWEST_FOR_EXTENT = 4  # Fewer points than this do not show how large the face is.


def without_placeholders(labels: Sequence[Label], problems: Problems) -> list[Label]:
    """The labels, with each such point unlabelled unless the face's other points put it there."""
    usual = cache(lambda n_points: _UsualShape([label for label in labels if len(label.points) == n_points]))
    kept = []
    for label in labels:
        with problems.at(label.origin):
            doubtful = possible_placeholders(label.points)
            if doubtful.any():
                label = label.without(usual(len(label.points)).missing(to_points(label.points), doubtful))
            kept.append(label)
    return kept


class _UsualShape:
    """Where each point lies among the others, going by the points that are not in doubt."""

    def __init__(self, labels: Sequence[Label]) -> None:
        shapes = to_points([label.without(possible_placeholders(label.points)).points for label in labels])
        self._shapes = shapes[np.argsort(np.isnan(shapes).sum(axis=1), kind="stable")[:_MAX_COMPARED]]
        aligned = np.ma.masked_invalid([_aligned(shape, self._shapes[0]) for shape in self._shapes])
        self._mean = aligned.mean(axis=0).filled(np.nan)
        self._tolerances: dict[int, float] = {}

    def missing(self, shape: Points, doubtful: Mask) -> Mask:
        others, missing = np.where(doubtful, np.nan, shape), doubtful.copy()
        for index in np.flatnonzero(doubtful).tolist():
            deviation = self._deviation(others, index, shape[index])
            if np.isfinite(deviation):
                missing[index] = deviation > self._tolerance(index)
            elif shape[index] == 0 and not _far_from_origin(others[np.isfinite(others)]):
                raise FacefitError(
                    f"point {index} (counting from 0) is at the first pixel, and no other label shows "
                    "whether it belongs there; write it as -1, -1 if it is missing, or else move it a little"
                )
        return missing

    def _deviation(self, shape: Points, index: int, point: complex) -> float:
        """From where the shape's other points put it, as a share of their extent; NaN if they cannot."""
        others = np.where(np.arange(len(shape)) == index, np.nan, shape)
        gap = abs(_aligned(self._mean, others)[index] - point)
        return gap / max(_extent(others[np.isfinite(others)]), 1) if np.isfinite(gap) else np.nan

    def _tolerance(self, index: int) -> float:
        if index not in self._tolerances:
            deviations = np.array([self._deviation(shape, index, shape[index]) for shape in self._shapes])
            known = deviations[np.isfinite(deviations)]
            self._tolerances[index] = max(np.quantile(known, _QUANTILE) if len(known) else 0, _MIN_TOLERANCE)
        return self._tolerances[index]


def _aligned(shape: Points, target: Points) -> Points:
    """`shape` moved onto `target` by the points that both have; all NaN if those are too few."""
    shared = np.isfinite(shape - target)
    if shared.sum() < 2 or _extent(shape[shared]) < 1e-3:
        return shape * np.nan
    return Similarity.between(shape[shared], target[shared])(shape)


def _far_from_origin(points: Points) -> bool:
    return len(points) >= _FEWEST_FOR_EXTENT and np.abs(points).min() > _extent(points)


def _extent(points: Points) -> float:
    return float(np.ptp(to_pairs(points), axis=0).max())
