"""How the labelled points lie in the boxes that fits will start from."""

import cmath
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from facefit.arrays import Points, to_pairs
from facefit.detection.detector import Detector
from facefit.geometry.shape_model import align_shapes, procrustes_mean
from facefit.geometry.similarity import Similarity
from facefit.io.labels import Label, with_pictures
from facefit.picture import Picture
from facefit.training.shapes import tight_transform

_N_DETECTED = 200  # Labels that the detector is tried on.
_MIN_SCORE = 0.95  # Clear faces score over this. Other things in the middle of a crop often score over 0.5.
_SIDE, _POINTS = 480, 44.0  # The detector looks at a crop of this side, with the points this large in it.
_REACH = 0.56  # From the centre of a face's box, its points lie within this along each axis.


class Placement(NamedTuple):
    """mean: (n_points,), the mean shape in face coordinates, so as it lies in a usual box.

    errors: for some faces, the box's transform as seen from the face's own.
    detector: the one that drew the boxes, if any did, in which case these are faces.
    """

    mean: Points
    errors: Sequence[Similarity]
    detector: Detector | None

    @property
    def zoom(self) -> float:
        """How many times wider than for a face a crop must be, to hold the points of something long."""
        return max(float(np.abs(to_pairs(self.mean)).max()) / _REACH, 1.0)


def place_by_detector(
    detector: Detector, shapes: dict[Label, Points], rng: np.random.Generator
) -> Placement | None:
    """None if the detector finds under half of what is labelled."""
    labels = list(shapes)
    tried = [labels[index] for index in sorted(rng.permutation(len(labels))[:_N_DETECTED])]
    found = [
        (shapes[label], transform)
        for picture, here in with_pictures(tried)
        for label in here
        if (transform := _detection_of(detector, picture, shapes[label]))
    ]
    if 2 * len(found) < len(tried):
        return None
    # The detector gives a face's roll. Other detectors' boxes do not, so the errors hold both kinds.
    upright = [(shape, Similarity(transform.size, transform.shift)) for shape, transform in found]
    return _place(shapes, found + upright, detector)


def place_by_labels(shapes: dict[Label, Points]) -> Placement:
    """From the labels' boxes, or from the boxes around the points if no label has one."""
    boxed = [(shape, Similarity.of_box(label.box)) for label, shape in shapes.items() if label.box]
    return _place(shapes, boxed or [(shape, tight_transform(shape)) for shape in shapes.values()], None)


def _detection_of(detector: Detector, picture: Picture, shape: Points) -> Similarity | None:
    """The detected face that the points lie on. They may cover as little as one eye, or the whole head."""
    around = tight_transform(shape)
    from_crop = around.after(Similarity(_POINTS, (1 + 1j) * (_SIDE - 1) / 2).inverse())
    found = detector(Picture(picture.crop(around, _SIDE, _POINTS)), _POINTS / 2, _MIN_SCORE)
    transforms = (from_crop.after(Similarity(*row)) for row in found.transforms.tolist())
    return next(
        (transform for transform in transforms if abs(transform.shift - around.shift) < 0.5 * transform.size),
        None,
    )


def _place(
    shapes: dict[Label, Points], boxed: Sequence[tuple[Points, Similarity]], detector: Detector | None
) -> Placement:
    """Put the Procrustes mean of `shapes` at the median place of the `boxed` ones in their boxes."""
    points = np.array(list(shapes.values()))
    mean = procrustes_mean(align_shapes(points, tight_transform(points[0]).inverse()(points[0])))
    mean -= mean.mean()
    inside = [transform.inverse().after(Similarity.between(mean, shape)) for shape, transform in boxed]
    turns, shifts = np.array(inside).T
    heading = np.sum(turns / np.abs(turns))
    roll = cmath.phase(heading) + np.median(np.angle(turns * heading.conjugate()))
    usual = Similarity(
        cmath.rect(np.median(np.abs(turns)), roll), complex(np.median(shifts.real), np.median(shifts.imag))
    )
    errors = [usual.after(place.inverse()) for place in inside]
    # A box that is nowhere near its points is a labelling error, and would dominate the least squares.
    likely = [error for error in errors if abs(error.shift) < 1 and 0.4 < error.size < 2.5]
    return Placement(usual(mean), likely or [Similarity(1, 0)], detector)
