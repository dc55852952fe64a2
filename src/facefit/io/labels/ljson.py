"""menpo's LJSON, versions 1 to 3: points are [y, x] from 0, and null is unlabelled."""

from pathlib import Path
from typing import Any

import numpy as np

from facefit import limits
from facefit.arrays import Floats
from facefit.errors import FacefitError
from facefit.io.labels.documents import as_numbers, member, read_json
from facefit.io.labels.label import Label, make_label
from facefit.io.labels.problems import Problems
from facefit.io.labels.sources import Sources

# A smaller set is of a face if its centre is in the face's box, grown by this share of its longer side.
_MARGIN = 0.25


def read_ljson(path: Path, sources: Sources, problems: Problems) -> list[Label]:
    """A group is a face, or a further set for one, such as its pupils. A face's largest set counts."""
    groups, labels = _groups(read_json(path)), []
    for name, group in groups.items():
        points = as_numbers([[None, None] if point is None else point for point in group], "the points")
        if points.ndim != 2 or points.shape[1] != 2:
            raise FacefitError("the points must be a list of [y, x]")
        origin = f"{path}, group {name[:40]!r}" if len(groups) > 1 else str(path)
        labels.append(make_label(sources.namesake(path), points[:, ::-1], origin))
    filled = [label for label in labels if label.labelled.any()]
    if len(filled) < 2:
        return filled or labels
    most = max(len(label.points) for label in filled)
    faces = np.array([label.points for label in filled if len(label.points) == most])
    return [label for label in filled if len(label.points) == most or not _lies_on(label, faces)]


def _groups(document: Any) -> dict[str, list[Any]]:
    """The lists of points, by name."""
    if isinstance(document, dict) and "landmarks" in document:
        return {"": _points(document)}
    groups = member(document, "groups", object)
    if isinstance(groups, list):  # In version 1 the groups are the parts of one face.
        marks = [mark for group in groups for mark in member(group, "landmarks", list)]
        return {"": [member(mark, "point", object) for mark in marks]}
    if len(member(document, "groups", dict)) > limits.MAX_FACES:
        raise FacefitError(f"it has more groups than the limit of {limits.MAX_FACES:,}")
    return {name: _points(group) for name, group in groups.items()}


def _points(group: Any) -> list[Any]:
    return list(member(member(group, "landmarks", dict), "points", list))


def _lies_on(label: Label, faces: Floats) -> bool:
    """faces: (n_faces, n_points, 2)."""
    low, high = np.nanmin(faces, axis=1), np.nanmax(faces, axis=1)
    centre = np.nanmean(label.points, axis=0)
    beyond = np.maximum(low - centre, centre - high).max(axis=1)
    return bool((beyond <= _MARGIN * (high - low).max(axis=1)).any())
