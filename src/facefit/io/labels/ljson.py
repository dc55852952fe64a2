"""menpo's LJSON, versions 1 to 3: points are [y, x] from 0, and null is unlabelled."""

from pathlib import Path
from typing import Any

from facefit.errors import FacefitError
from facefit.io.labels.documents import member, read_json
from facefit.io.labels.label import Label, Problems, as_numbers, make_label
from facefit.io.labels.sources import Sources


def read_ljson(path: Path, sources: Sources, problems: Problems) -> list[Label]:
    labels = []
    for group in _groups(read_json(path)):
        points = as_numbers([[None, None] if point is None else point for point in group], "the points")
        if points.ndim != 2 or points.shape[1] != 2:
            raise FacefitError("the points must be a list of [y, x]")
        labels.append(make_label(sources.namesake(path), points[:, ::-1], str(path)))
    return labels


def _groups(document: Any) -> list[list[Any]]:
    """The lists of points, one for each face."""
    if isinstance(document, dict) and "landmarks" in document:
        return [_points(document)]
    groups = member(document, "groups", object)
    if isinstance(groups, list):  # In version 1 the groups are the parts of one face.
        marks = [mark for group in groups for mark in member(group, "landmarks", list)]
        return [[member(mark, "point", object) for mark in marks]]
    return [_points(group) for group in member(document, "groups", dict).values()]


def _points(group: Any) -> list[Any]:
    return list(member(member(group, "landmarks", dict), "points", list))
