"""Which fit belongs to which labelled face."""

from collections.abc import Sequence

import numpy as np

from facefit.arrays import Floats, Integers
from facefit.evaluation import measures
from facefit.io.labels import Label

# A fit further than this from a labelled face, in percent of its size, is of something else.
_MAX_ERROR = 50.0


def assign(shapes: Floats, truth: Floats) -> Integers:
    """For each true face, the index of its shape, or -1. The nearest pairs go first, and no shape is shared.

    shapes: (n_shapes, n_points, 2). truth: (n_faces, n_points, 2).
    """
    sizes = measures.face_size(truth)
    gaps = np.array([measures.errors(shapes, face, size) for face, size in zip(truth, sizes, strict=True)])
    near = np.argwhere(gaps < _MAX_ERROR)
    chosen, taken = np.full(len(truth), -1), set()
    for face, shape in near[np.argsort(gaps[tuple(near.T)], kind="stable")].tolist():
        if chosen[face] < 0 and shape not in taken:
            chosen[face] = shape
            taken.add(shape)
    return chosen


def match(shapes: Floats, truth: Floats) -> Floats:
    """The shapes in the order of the true faces, with NaN for each that was missed."""
    return np.concatenate([shapes, np.full_like(truth[:1], np.nan)])[assign(shapes, truth)]


class Predictions:
    """One model's or tool's fits, in the labels' order.

    start: where the fits began, in words.
    points: (n_labels, n_points, 2); NaN for a label that has no fit so far.
    """

    def __init__(self, name: str, start: str, labels: Sequence[Label]) -> None:
        self.name, self.start = name, start
        self.points: Floats = np.full((len(labels), *labels[0].points.shape), np.nan, np.float32)
        self._indices = {label: index for index, label in enumerate(labels)}

    def add(self, shapes: Floats, here: Sequence[Label]) -> None:
        """Match one picture's fits to its labels."""
        if here:
            self.points[[self._indices[label] for label in here]] = match(shapes, points_of(here))


def successive(labels: Sequence[Label]) -> Integers:
    """(n_pairs, 2): the indices of the same face in one frame of a clip and in the next."""
    frames: dict[tuple[object, int], list[int]] = {}
    for index, label in enumerate(labels):
        if label.frame is not None:
            frames.setdefault((label.source, label.frame), []).append(index)
    pairs = []
    for (source, frame), now in frames.items():
        if before := frames.get((source, frame - 1)):
            chosen = assign(points_of([labels[i] for i in before]), points_of([labels[i] for i in now]))
            pairs += [(before[j], i) for i, j in zip(now, chosen, strict=True) if j >= 0]
    return np.array(pairs, int).reshape(-1, 2)


def points_of(labels: Sequence[Label]) -> Floats:
    return np.array([label.points for label in labels])


def box_around(points: Floats) -> tuple[float, ...]:
    """x0, y0, x1, y1 of the labelled points, at least a pixel each way."""
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    return (*low.tolist(), *np.maximum(high, low + 1).tolist())
