"""What can be evaluated: a model, or a file of another tool's points."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from facefit.aligner import Aligner, ModelLike
from facefit.arrays import Floats
from facefit.batch.boxes import Boxes, boxes_for
from facefit.errors import FacefitError
from facefit.evaluation.matching import Predictions, box_around, points_of
from facefit.evaluation.protocol import has_scheme
from facefit.geometry.scheme import IBUG_68
from facefit.io.labels import Label
from facefit.io.labels.pictures import by_source
from facefit.io.labels.reading import read_points
from facefit.io.video.reader import VideoFrame
from facefit.model import Model

if TYPE_CHECKING:
    from facefit.tracker import Tracker

_BoxesByPicture = dict[tuple[Path, int | None], Boxes]  # By source and frame.


class ModelRunner:
    """Aligns photos and tracks clips. Boxes, if there are any, take the detector's place or start tracks."""

    def __init__(
        self, given: ModelLike, labels: Sequence[Label], min_face: float, boxes: Path | None, own_boxes: bool
    ) -> None:
        self._aligner = Aligner(given, min_face=min_face)
        model = self._aligner.model
        name = model.name if isinstance(given, Model) else str(given)
        _check_count(name, model.scheme.n_points, labels)
        if not has_scheme(points_of(labels), model.cascade.mean):
            raise FacefitError(f"{name}: its points are not those of the labels, or in another order")
        self._tracker: Tracker | None = None
        self._boxes: _BoxesByPicture = {}
        if boxes is not None:
            start, self._boxes = "given boxes", _listed_boxes(labels, boxes)
        elif own_boxes or (model.info.get("boxes") == "labels" and model.scheme.name != IBUG_68.name):
            start, self._boxes = "labels' boxes", _own_boxes(labels)
        else:
            start = "detector"
        self.predictions = Predictions(name, start, labels)

    def fit(self, source: Path, frame: VideoFrame) -> Floats:
        """(n_faces, n_points, 2), in a photo or in a clip's next frame, as `with_frames` gives them."""
        boxes = self._boxes.get((source, frame.number or None))
        if not frame.number:
            return self._aligner(frame.picture, boxes).points
        if frame.number == 1 or self._tracker is None:
            from facefit.tracker import Tracker

            self._tracker = Tracker(self._aligner.model, min_face=self._aligner.min_face)
        return self._tracker.update(frame.picture, frame.time, boxes).points


def read_predictions(
    path: Path, labels: Sequence[Label], counted: Sequence[int], near: Sequence[Path]
) -> Predictions:
    """Another tool's points, which may be only the `counted` ones. near: where the labels are."""
    shape, real = labels[0].points.shape, cache(Path.resolve)
    found: dict[tuple[Path, int | None], list[Floats]] = defaultdict(list)
    for face in read_points(path, near):
        points = np.full(shape, np.nan, np.float32)
        if len(face.points) == len(counted):
            points[list(counted)] = face.points
        else:
            _check_count(face.origin, len(face.points), labels)
            points[:] = face.points
        found[real(face.source), face.frame].append(points)
    if {source for source, _ in found}.isdisjoint(real(label.source) for label in labels):
        raise FacefitError(f"{path}: it has points for none of the labelled photos or clips")
    predictions = Predictions(str(path), "file", labels)
    for source, frames in by_source(labels).items():
        for frame, here in frames.items():
            predictions.add(np.array(found[real(source), frame], np.float32).reshape(-1, *shape), here)
    return predictions


def _check_count(name: str, n_points: int, labels: Sequence[Label]) -> None:
    if n_points != len(labels[0].points):
        hint = f"; score just those with --points {n_points}" if n_points in (49, 51) else ""
        raise FacefitError(
            f"{name}: it has {n_points} points, but the labels have {len(labels[0].points)}{hint}"
        )


def _listed_boxes(labels: Sequence[Label], path: Path) -> _BoxesByPicture:
    """Each photo's boxes, and each clip's for its first frame."""
    starts = {label.source: 1 if label.frame else None for label in labels}
    return dict(zip(starts.items(), boxes_for(list(starts), path), strict=True))


def _own_boxes(labels: Sequence[Label]) -> _BoxesByPicture:
    """Each label's box, or else the one around its points. A clip has those of its first labelled frame."""
    boxes: _BoxesByPicture = {}
    starts: dict[Path, int | None] = {}
    for label in sorted(labels, key=lambda label: label.frame or 0):
        if starts.setdefault(label.source, label.frame) == label.frame:
            key = label.source, label.frame
            boxes[key] = (*boxes.get(key, ()), label.box or box_around(label.points))
    return boxes
