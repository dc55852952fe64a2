"""What can be evaluated: a model, or a file of another tool's points."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from facefit.aligner import Aligner, ModelLike
from facefit.arrays import Floats
from facefit.batch.boxes import Boxes, boxes_for
from facefit.errors import FacefitError
from facefit.evaluation.matching import points_of
from facefit.evaluation.yardstick import Yardstick, lies_as
from facefit.io.labels import Label
from facefit.io.labels.reading import read_points
from facefit.model import Model
from facefit.picture import Picture
from facefit.shape.scheme import IBUG_68

if TYPE_CHECKING:
    from facefit.tracker import Tracker


class Entrant(Protocol):
    """start: where its fits start from, in words."""

    name: str
    start: str

    def __call__(self, source: Path, frame: int | None, time: float, picture: Picture) -> Floats:
        """The faces in a photo, or in a clip's next frame: (n, n_points, 2)."""


class FromModel:
    """Aligns photos and tracks clips. Boxes, if there are any, take the detector's place or start tracks."""

    def __init__(
        self, given: ModelLike, labels: Sequence[Label], min_face: float, boxes: Path | None, own_boxes: bool
    ) -> None:
        self._aligner = Aligner(given, min_face=min_face)
        model = self._aligner.model
        self.name = model.name if isinstance(given, Model) else str(given)
        _check_count(self.name, model.scheme.n_points, labels)
        if not lies_as(points_of(labels), model.cascade.mean):
            raise FacefitError(f"{self.name}: its points are not those of the labels, or in another order")
        self._tracker: Tracker | None = None
        self._boxes: dict[tuple[Path, int | None], Boxes] = {}
        if boxes is not None:
            self.start, self._boxes = "given boxes", _listed_boxes(labels, boxes)
        elif own_boxes or (model.info.get("boxes") == "labels" and model.scheme.name != IBUG_68.name):
            self.start, self._boxes = "labels' boxes", _own_boxes(labels)
        else:
            self.start = "detector"

    def __call__(self, source: Path, frame: int | None, time: float, picture: Picture) -> Floats:
        boxes = self._boxes.get((source, frame))
        if frame is None:
            return self._aligner(picture, boxes).points
        if frame == 1 or self._tracker is None:
            from facefit.tracker import Tracker

            self._tracker = Tracker(self._aligner.model, min_face=self._aligner.min_face)
        return self._tracker.update(picture, time, boxes).points


class FromFile:
    """Looks points up. A tool may give only the 51 or 49 that count; a face that lacks any is a miss."""

    start = "file"

    def __init__(
        self, path: Path, labels: Sequence[Label], yardstick: Yardstick, near: Sequence[Path]
    ) -> None:
        self.name, self._shape = str(path), labels[0].points.shape
        self._faces: dict[tuple[Path, int | None], list[Floats]] = {}
        counted = list(yardstick.points)
        self._real = {label.source: label.source.resolve() for label in labels}
        found = read_points(path, near)
        real = {source: source.resolve() for source in {face.source for face in found}}
        if set(real.values()).isdisjoint(self._real.values()):
            raise FacefitError(f"{path}: it has points for none of the labelled photos or clips")
        for face in found:
            points = np.full(self._shape, np.nan, np.float32)
            if len(face.points) == len(counted):
                points[counted] = face.points
            else:
                _check_count(face.origin, len(face.points), labels)
                points[:] = face.points
            self._faces.setdefault((real[face.source], face.frame), []).append(points)

    def __call__(self, source: Path, frame: int | None, time: float, picture: Picture) -> Floats:
        return np.array(self._faces.get((self._real[source], frame), []), np.float32).reshape(
            -1, *self._shape
        )


def _check_count(name: str, n_points: int, labels: Sequence[Label]) -> None:
    if n_points != len(labels[0].points):
        hint = f"; score just those with --points {n_points}" if n_points in (49, 51) else ""
        raise FacefitError(
            f"{name}: it has {n_points} points, but the labels have {len(labels[0].points)}{hint}"
        )


def _listed_boxes(labels: Sequence[Label], path: Path) -> dict[tuple[Path, int | None], Boxes]:
    def refuse(problem: str) -> None:
        raise FacefitError(problem)

    starts = {label.source: label.frame and 1 for label in labels}
    return dict(zip(starts.items(), boxes_for(list(starts), path, refuse), strict=True))


def _own_boxes(labels: Sequence[Label]) -> dict[tuple[Path, int | None], Boxes]:
    """Each label's box, or else the one around its points. A clip has those of its first labelled frame."""
    boxes: dict[tuple[Path, int | None], Boxes] = {}
    starts: dict[Path, int | None] = {}
    for label in sorted(labels, key=lambda label: label.frame or 0):
        if starts.setdefault(label.source, label.frame) == label.frame:
            key = label.source, label.frame
            boxes[key] = (*boxes.get(key, ()), label.box or box_around(label.points))
    return boxes


def box_around(points: Floats) -> tuple[float, ...]:
    """x0, y0, x1, y1 of the labelled points, at least a pixel each way."""
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    return (*low.tolist(), *np.maximum(high, low + 1).tolist())
