"""What can be wrong with labels that were read without fault."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from facefit import limits
from facefit.arrays import Floats
from facefit.errors import FacefitError
from facefit.io.labels.label import Label
from facefit.io.labels.problems import Problems
from facefit.io.labels.sources import Sources

# A face may be partly off its picture, but no point further than this share of the picture's longer side.
_OVERHANG = 0.5
# Two labels are of one face if their points are this near on average, as a share of its extent,
_SAME_FACE = 0.1
# and are copies if no point differs by more pixels than rounding explains.
_ROUNDING = 0.51


def valid_labels(labels: Sequence[Label], sources: Sources, problems: Problems) -> list[Label]:
    """The labels that have the usual number of points and lie on their pictures, each face once."""
    counts = Counter(len(label.points) for label in labels)
    usual = max(counts, key=counts.__getitem__, default=0)
    by_picture = defaultdict(list)
    for label in labels:
        with problems.at(label.origin):
            if len(label.points) != usual:
                raise FacefitError(f"it has {len(label.points)} points, where most labels have {usual}")
            _check_place(label, *sources.size(label.source))
            by_picture[label.source.absolute(), label.frame].append(label)
    return [label for group in by_picture.values() for label in _without_copies(group, problems)]


def _check_place(label: Label, width: int, height: int) -> None:
    points = label.points[label.labelled]
    if len(points) < 2:
        raise FacefitError("fewer than two of its points are labelled")
    if np.ptp(points, axis=0).max() < 2:
        raise FacefitError("its points all lie in one place; they must be in pixels, not from 0 to 1")
    beyond = np.maximum(-points - 0.5, points - (width, height)).max(axis=1)
    if beyond.min() > 0 or beyond.max() > _OVERHANG * max(width, height):
        x, y = points[beyond.argmax()]
        raise FacefitError(f"the point ({x:g}, {y:g}) is far off {label.source}, which is {width}x{height}")


def _without_copies(labels: list[Label], problems: Problems) -> Iterator[Label]:
    """One picture's labels without the copies, such as those of a set that is kept in two formats."""
    if len(labels) > limits.MAX_FACES:
        problems.add(labels[-1].origin, f"its picture has more than the limit of {limits.MAX_FACES:,} faces")
        return
    yield labels[0]
    if len(labels) == 1:
        return
    points = np.array([label.points for label in labels])
    centres = np.nanmean(points, axis=1)
    extents = (np.nanmax(points, axis=1) - np.nanmin(points, axis=1)).max(axis=1)
    kept = np.arange(len(labels)) == 0
    for i, label in enumerate(labels[1:], 1):
        near = np.flatnonzero(kept[:i] & (np.abs(centres[:i] - centres[i]).max(axis=1) < extents[i] / 2))
        same = next((j for j in near if _mean_gap(points[i], points[j]) < _SAME_FACE * extents[i]), None)
        if same is None:
            kept[i] = True
            yield label
        elif np.nanmax(np.abs(points[i] - points[same])) > _ROUNDING:
            problems.add(label.origin, f"{labels[same].origin} has other points for the same face; keep one")


def _mean_gap(one: Floats, other: Floats) -> float:
    """Over the points that both have."""
    gaps = np.linalg.norm(one - other, axis=1)
    return np.inf if np.isnan(gaps).all() else float(np.nanmean(gaps))
