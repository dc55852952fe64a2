"""What can be wrong with labels that were read without fault."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from facefit.errors import FacefitError
from facefit.io.labels.label import Label, Problems
from facefit.io.labels.sources import Sources

# A face may be partly off its picture, but no point further than this share of the picture's longer side.
_OVERHANG = 0.5
# Two labels are of one face if their points are this near on average, as a share of its extent,
_SAME_FACE = 0.1
# and are copies if no point differs by more pixels than rounding explains.
_ROUNDING = 0.51


def sound_labels(labels: Sequence[Label], sources: Sources, problems: Problems) -> list[Label]:
    """The labels that have the usual number of points and lie on their pictures, each face once."""
    counts = Counter(len(label.points) for label in labels)
    usual = max(counts, key=counts.__getitem__, default=0)
    on_picture = defaultdict(list)
    sound = []
    for label in labels:
        with problems.at(label.origin):
            if len(label.points) != usual:
                raise FacefitError(f"it has {len(label.points)} points, where most labels have {usual}")
            extent = _check_place(label, *sources.size(label.source))
            others = on_picture[label.source.absolute(), label.frame]
            if not _is_copy(label, extent, others):
                others.append(label)
                sound.append(label)
    return sound


def _check_place(label: Label, width: int, height: int) -> float:
    """Raise unless the points could be a face in the picture. Gives their extent."""
    points = label.points[~np.isnan(label.points[:, 0])]
    if len(points) < 2:
        raise FacefitError("fewer than two of its points are labelled")
    extent = float((points.max(axis=0) - points.min(axis=0)).max())
    if extent < 2:
        raise FacefitError("its points all lie in one place; they must be in pixels, not from 0 to 1")
    beyond = np.maximum(-points, points - (width, height)).max(axis=1)
    if beyond.min() > 0 or beyond.max() > _OVERHANG * max(width, height):
        x, y = points[beyond.argmax()]
        raise FacefitError(f"the point ({x:g}, {y:g}) is far off {label.source}, which is {width}x{height}")
    return extent


def _is_copy(label: Label, extent: float, others: Sequence[Label]) -> bool:
    if not others:
        return False
    gaps = np.abs(np.array([other.points for other in others]) - label.points).max(axis=2)
    n_shared = (~np.isnan(gaps)).sum(axis=1)
    means = np.where(n_shared > 0, np.nansum(gaps, axis=1) / np.maximum(n_shared, 1), np.inf)
    nearest = int(means.argmin())
    if means[nearest] > _SAME_FACE * extent:
        return False
    if np.nanmax(gaps[nearest]) > _ROUNDING:
        raise FacefitError(f"{others[nearest].origin} has other points for the same face; keep one of them")
    return True
