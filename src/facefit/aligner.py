"""Landmarks in a photo."""

import math
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from facefit import limits
from facefit.arrays import Floats, expect_shape
from facefit.cascade.confidence import FOUND
from facefit.cascade.regions import FittedFace, refine
from facefit.detector import Detection, distinct, same_face
from facefit.errors import FacefitError
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import ImageLike, as_picture
from facefit.model import Model, default_detector, load_model
from facefit.picture import Picture
from facefit.results.collect import MeasureLike
from facefit.results.faces import Faces

ModelLike = Model | str | PathLike[str]

# Confidences: a pass below the one is the last, and a rolled fit needs the other to be believed.
_HOPELESS, _SURE = 0.02, 0.8
_WORTH_TURNING = 0.65  # From this score of the detector's up, a place is tried rolled too.
# Faces a little under `min_face` are kept, because tools and people draw boxes of different sizes.
_SIZE_SLACK = 0.6


class Aligner:
    """Finds the faces in photos and fits their landmarks. One aligner may serve many threads.

    model: "default", "sift", the path of a model file, or a `Model`.
    threads: how many the search for faces may use.
    min_face: the smallest face to look for: the square root of its box's area, in pixels.
    bgr: colour arrays are in OpenCV's order.
    focal: the lens's focal length in pixels, for head pose.
    measure: "gaze", "3d" or "expression"; several, as a list or with commas; or "all" that the model gives.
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
        self.collector = self.model.collector(measure, focal)

    def __call__(self, image: ImageLike, boxes: ArrayLike | None = None) -> Faces:
        """Fit every face in `image`, the largest first, or one for each of `boxes`, in their order.

        image: a path, a photo's bytes or binary file, an RGB or grey array, or a PIL image.
        boxes: (n, 4) as x0, y0, x1, y1, from any detector.
        """
        picture = as_picture(image, bgr=self.bgr)
        if boxes is None:
            found = self.search(picture)
        else:
            found = [self.fit_box(picture, box) for box in check_boxes(boxes).tolist()]
        refined = [refine(face, self.model.regions, picture) for face in found]
        faces = self.collector.photo(refined, picture)
        return replace(faces, photo=Path(image).absolute()) if isinstance(image, str | PathLike) else faces

    def search(self, picture: Picture, known: Sequence[Similarity] = ()) -> list[FittedFace]:
        """Detect and fit the faces that are not at one of the `known` frames, the largest first."""
        places = self.detect(picture, self.min_face, FOUND)
        new = (place for place in places if not any(same_face(place.frame, other) for other in known))
        faces = [face for place in new if (face := self.fit_detection(picture, place))]
        return sorted(distinct(faces), key=lambda face: -_area_shown(face.frame, picture))

    def detect(self, picture: Picture, min_face: float, threshold: float) -> list[Detection]:
        """The places that are worth a fit, the likeliest first."""
        places = (self.model.detector or default_detector())(picture, min_face, threshold, self.threads)
        return [p for p in places[: limits.MAX_FACES] if p.frame.size >= _SIZE_SLACK * self.min_face]

    def fit_detection(self, picture: Picture, place: Detection, turning: bool = True) -> FittedFace | None:
        """The face at a place, if there is one. turning: the detector may have mistaken its roll."""
        face = self._fit(picture, place.frame)
        if turning and face.confidence < FOUND and place.confidence >= _WORTH_TURNING:
            face = self._fit_turned(picture, place.frame) or face
        # What both doubt is seldom a face.
        return face if place.confidence * face.confidence >= FOUND else None

    def fit_box(self, picture: Picture, box: Sequence[float]) -> FittedFace:
        """Fit the face in a box, however it is rolled."""
        frame = Similarity.of_box(box)
        face = FittedFace.of(self.model.cascade.fit(picture, frame))
        return face if face.confidence >= FOUND else self._fit_turned(picture, frame) or face

    def _fit(self, picture: Picture, frame: Similarity) -> FittedFace:
        """Fit what may not be a face, and give up early if it is not."""
        for fit in self.model.cascade.passes(picture, frame):
            face = FittedFace.of(fit)
            if face.confidence < _HOPELESS:
                break
        return face

    def _fit_turned(self, picture: Picture, frame: Similarity) -> FittedFace | None:
        """A sure fit at one of the other three quarter turns, if there is one."""
        faces = (self._fit(picture, frame.after(Similarity(turn, 0))) for turn in (-1, 1j, -1j))
        return next((face for face in faces if face.confidence >= _SURE), None)


def _area_shown(frame: Similarity, picture: Picture) -> float:
    x0, y0, x1, y1 = frame.box()
    return max(min(x1, picture.width) - max(x0, 0), 0) * max(min(y1, picture.height) - max(y0, 0), 0)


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
