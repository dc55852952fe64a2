"""From a picture to fitted faces: the detector proposes places, and the cascade confirms them."""

from collections.abc import Callable

import numpy as np

from facefit import limits
from facefit.arrays import Bools, Floats
from facefit.cascade.confidence import FOUND
from facefit.cascade.fits import Fits
from facefit.cascade.fitting import Cascade
from facefit.detection.detector import Detections, Detector
from facefit.detection.overlap import distinct
from facefit.geometry.transforms import Transforms, of_boxes, sizes
from facefit.picture import Picture
from facefit.records import put, take

_HOPELESS = 0.02  # A fit with less confidence gets no further pass.
_WORTH_TURNING = 0.65  # From this score of the detector's up, a place that fails is tried rolled too.
_SURE_WHEN_TURNED = 0.8  # The confidence that such a rolled fit needs.
_OTHER_TURNS = np.array([(-1, 1), (1j, 1), (-1j, 1)], np.complex64)  # Each multiplies a transform.
# Faces a little under `min_face` are kept, because tools and people draw boxes of different sizes.
_SIZE_SLACK = 0.6


class FaceFinder:
    """detector: is called only for a search, so that fitting from boxes loads no bundled weights.

    min_face: the smallest face to look for, in pixels. threads: how many the detector may use.
    """

    def __init__(
        self, cascade: Cascade, detector: Callable[[], Detector], min_face: float, threads: int = 1
    ) -> None:
        self.min_face = min_face
        self._cascade = cascade
        self._detector = detector
        self._threads = threads

    def search(self, picture: Picture, known: Transforms | None = None) -> Fits:
        """Detect and fit the faces that are not at one of the `known` transforms, the largest first."""
        detections = self.detect(picture, self.min_face, FOUND, known)
        fits, is_face = self.fit_detections(picture, detections)
        (rows,) = np.nonzero(is_face)
        if len(rows) > 1:
            rows = rows[distinct(fits.transforms[rows], fits.confidence[rows])]
            rows = rows[np.argsort(-_areas_shown(fits.transforms[rows], picture), kind="stable")]
        return take(fits, rows)

    def detect(
        self, picture: Picture, min_face: float, threshold: float, known: Transforms | None = None
    ) -> Detections:
        """The places that are worth a fit, the likeliest first. known: faces to leave out."""
        detections = self._detector()(picture, min_face, threshold, self._threads, known)
        (rows,) = np.nonzero(sizes(detections.transforms) >= _SIZE_SLACK * self.min_face)
        return take(detections, rows[: limits.MAX_FACES])

    def fit_detections(
        self, picture: Picture, detections: Detections, turning: bool = True
    ) -> tuple[Fits, Bools]:
        """A fit at each place, and whether it is a face. turning: the detector may have mistaken the roll."""
        fits = self._cascade.fit(picture, detections.transforms, hopeless=_HOPELESS)
        if turning:
            failed = (fits.confidence < FOUND) & (detections.scores >= _WORTH_TURNING)
            self._try_turned(picture, detections.transforms, fits, failed)
        # What both doubt is seldom a face.
        return fits, detections.scores * fits.confidence >= FOUND

    def fit_boxes(self, picture: Picture, boxes: Floats) -> Fits:
        """Fit the face in each box, (n, 4), however it is rolled."""
        transforms = of_boxes(boxes)
        fits = self._cascade.fit(picture, transforms)
        self._try_turned(picture, transforms, fits, fits.confidence < FOUND)
        return fits

    def _try_turned(self, picture: Picture, transforms: Transforms, fits: Fits, failed: Bools) -> None:
        """Replace each failed fit by a sure one at one of the other three quarter turns, if there is one."""
        (rows,) = failed.nonzero()
        for turn in _OTHER_TURNS:
            if not len(rows):
                return
            turned = self._cascade.fit(picture, transforms[rows] * turn, hopeless=_HOPELESS)
            sure = turned.confidence >= _SURE_WHEN_TURNED
            put(fits, rows[sure], take(turned, sure))
            rows = rows[~sure]


def _areas_shown(transforms: Transforms, picture: Picture) -> Floats:
    """The area of each face's upright square that lies within the picture."""
    centres = transforms[:, 1:].view(np.float32)
    reaches = sizes(transforms)[:, None] / 2
    corner = picture.width, picture.height
    return ((centres + reaches).clip(0, corner) - (centres - reaches).clip(0, corner)).prod(axis=1)
