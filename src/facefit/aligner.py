"""Landmarks in a photo."""

import math
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from facefit import limits
from facefit.arrays import Floats, expect_shape
from facefit.detection.search import FaceFinder
from facefit.errors import FacefitError
from facefit.io.images.files import ImageLike, as_picture
from facefit.model import Model, load_model
from facefit.results.collect import MeasureLike
from facefit.results.faces import Faces

ModelLike = Model | str | PathLike[str]


class Aligner:
    """Finds the faces in photos and fits their landmarks. One aligner may serve many threads.

    model: "default", "sift", the path of a model file, or a `Model`.
    threads: how many the search for faces may use.
    min_face: the smallest face to look for: the square root of its box's area, in pixels.
    bgr: colour arrays are in OpenCV's order.
    focal: the lens's focal length in pixels, for head pose.
    measure: "gaze", "3d", "expression" or "mesh"; several, as a list or with commas; or "all" that the model
        gives, which leaves out the mesh.
    """

    def __init__(
        self,
        model: ModelLike = "default",
        threads: int = 1,
        min_face: float = 32,
        *,
        bgr: bool = False,
        focal: float | None = None,
        measure: MeasureLike = None,
    ) -> None:
        if not 1 <= threads <= 1024:
            raise FacefitError(f"threads must be from 1 to 1024, not {threads}")
        if not limits.SMALLEST_MIN_FACE <= min_face < math.inf:
            raise FacefitError(f"min_face must be at least {limits.SMALLEST_MIN_FACE} pixels, not {min_face}")
        if focal is not None and not 0 < focal < math.inf:
            raise FacefitError(f"focal must be a positive number of pixels, not {focal}")
        self.model = model if isinstance(model, Model) else load_model(model)
        self.threads, self.min_face, self.bgr = threads, min_face, bgr
        self.finder = FaceFinder(self.model.cascade, self.model.detector_or_default, min_face, threads)
        self.collector = self.model.collector(measure, focal)

    def __call__(self, image: ImageLike, boxes: ArrayLike | None = None) -> Faces:
        """Fit every face in `image`, the largest first, or one for each of `boxes`, in their order.

        image: a path, a photo's bytes or binary file, an RGB or grey array, or a PIL image.
        boxes: (n, 4) as x0, y0, x1, y1, from any detector.
        """
        picture = as_picture(image, bgr=self.bgr)
        fits = (
            self.finder.search(picture)
            if boxes is None
            else self.finder.fit_boxes(picture, check_boxes(boxes))
        )
        faces = self.collector.photo(self.model.refiner.refine(picture, fits), picture)
        return replace(faces, photo=Path(image).absolute()) if isinstance(image, str | PathLike) else faces


def align(
    image: ImageLike,
    boxes: ArrayLike | None = None,
    *,
    model: ModelLike = "default",
    threads: int = 1,
    min_face: float = 32,
    bgr: bool = False,
    focal: float | None = None,
    measure: MeasureLike = None,
) -> Faces:
    """Find the landmarks in one photo. See `Aligner`."""
    return Aligner(model, threads, min_face, bgr=bgr, focal=focal, measure=measure)(image, boxes)


def check_boxes(boxes: ArrayLike) -> Floats:
    """Users' boxes as an (n, 4) array, or an error that names the first bad one."""
    try:
        checked = np.asarray(boxes, np.float64)
    except (TypeError, ValueError) as error:
        raise FacefitError("boxes must be numbers, with shape (n, 4), as x0, y0, x1, y1") from error
    if checked.shape in ((0,), (4,)):
        checked = checked.reshape(-1, 4)
    expect_shape("boxes", checked, None, 4)
    if len(checked) > limits.MAX_FACES:
        raise FacefitError(f"{len(checked):,} boxes are more than the limit of {limits.MAX_FACES:,}")
    for box in checked.tolist():
        if not all(abs(value) <= limits.MAX_COORDINATE for value in box):
            raise FacefitError(f"box {box} must be finite, and within {limits.MAX_COORDINATE:,.0f} pixels")
        if box[2] - box[0] < 1 or box[3] - box[1] < 1:
            raise FacefitError(
                f"box {box} is empty: give x0, y0, x1, y1 in pixels, not as a width and height or from 0 to 1"
            )
    return checked
