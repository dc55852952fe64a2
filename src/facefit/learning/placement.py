"""How the labelled points lie in the boxes that fits will start from."""

import cmath
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from facefit import limits
from facefit.arrays import Points
from facefit.detector import detect
from facefit.io.labels import Label, with_pictures
from facefit.learning.shapes import tight_frame
from facefit.picture import Picture
from facefit.shape.model import align_shapes, procrustes_mean
from facefit.shape.similarity import Similarity

_N_DETECTED = 200  # Labels that the detector is tried on.
_SURE = 0.5


class Placement(NamedTuple):
    """mean: (n_points,), the mean shape in face coordinates, so as it lies in a usual box.

    errors: for some faces, the box's frame as seen from the face's own.
    by_detector: whether the boxes are the detector's, and so whether these are faces.
    """

    mean: Points
    errors: Sequence[Similarity]
    by_detector: bool


def place_by_detector(shapes: dict[Label, Points], rng: np.random.Generator) -> Placement | None:
    """None if the detector finds under half of what is labelled."""
    labels = list(shapes)
    tried = [labels[index] for index in sorted(rng.permutation(len(labels))[:_N_DETECTED])]
    frames = {
        label: frame
        for picture, here in with_pictures(tried)
        for label in here
        if (frame := _detection_of(picture, shapes[label]))
    }
    return _place(shapes, frames, by_detector=True) if 2 * len(frames) >= len(tried) else None


def place_by_labels(shapes: dict[Label, Points]) -> Placement:
    """From the labels' boxes, or from the boxes around the points if no label has one."""
    frames = {label: Similarity.of_box(label.box) for label in shapes if label.box is not None}
    return _place(shapes, frames or {label: tight_frame(shape) for label, shape in shapes.items()}, False)


def _detection_of(picture: Picture, shape: Points) -> Similarity | None:
    """The detected face that the points lie on. They may cover as little as one eye, or the whole head."""
    around = tight_frame(shape)
    min_face = max(0.5 * around.size, limits.SMALLEST_MIN_FACE)
    near = (
        frame
        for frame, _ in detect(picture, min_face, _SURE)
        if abs(frame.shift - around.shift) < 0.5 * frame.size and 0.5 < frame.size / around.size < 10
    )
    return next(near, None)


def _place(shapes: dict[Label, Points], frames: dict[Label, Similarity], by_detector: bool) -> Placement:
    everyone = np.array(list(shapes.values()))
    form = procrustes_mean(align_shapes(everyone, tight_frame(everyone[0]).inverse()(everyone[0])))
    form -= form.mean()
    inside = [
        frame.inverse().after(Similarity.between(form, shapes[label])) for label, frame in frames.items()
    ]
    turns, shifts = np.array(inside).T
    heading = np.sum(turns / np.abs(turns))
    roll = cmath.phase(heading) + np.median(np.angle(turns * heading.conjugate()))
    usual = Similarity(
        cmath.rect(np.median(np.abs(turns)), roll), complex(np.median(shifts.real), np.median(shifts.imag))
    )
    return Placement(usual(form), [usual.after(place.inverse()) for place in inside], by_detector)
