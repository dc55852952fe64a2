"""Carries out searches in a video's frames."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from facefit.arrays import Bools, Floats, sigmoid
from facefit.cascade.confidence import FOUND
from facefit.cascade.fits import Fits
from facefit.detection.detector import Detections, Detector
from facefit.detection.overlap import distinct, same_face
from facefit.detection.search import FaceFinder
from facefit.geometry.similarity import Similarity
from facefit.geometry.transforms import Transforms, of_boxes, sizes
from facefit.picture import Picture
from facefit.records import concatenate, take
from facefit.tracking.search.areas import Search

_PLAIN = 0.85  # The evidence of a face that is in plain view.
_BEHIND = 0.8  # A face within this many sizes of a followed one is still coming out from behind it.
_AGREEMENT = 0.3  # The furthest that a fit departs from the detector's place, if it is right, in face sizes.


class Candidates(NamedTuple):
    """A record of faces that may begin tracks.

    evidence: the detector's score times the fit's confidence. confirmed: it may be reported at once.
    """

    fits: Fits
    evidence: Floats
    confirmed: Bools

    @classmethod
    def given(cls, fits: Fits) -> Candidates:
        """Fits that need no word from the detector: whatever the cascade finds in them is reliable."""
        found = fits.confidence >= FOUND
        return cls(fits._replace(regions={}), found.astype(float), np.ones_like(found))


class Searcher:
    """Each search passes over the faces at the `known` transforms, and gives None if it finds no other.

    The candidates come largest first.
    """

    def __init__(self, finder: FaceFinder, detector: Detector) -> None:
        self._detector = detector
        self._finder = finder
        self.min_face = finder.min_face

    def find_all(self, picture: Picture, known: Transforms) -> Candidates | None:
        """Search as thoroughly as in a photo. One more look is enough to confirm a doubtful face."""
        found = self._fit(picture, self._finder.detect(picture, self.min_face, FOUND, known), turning=True)
        if found is not None and (doubtful := ~found.confirmed).any():
            found.confirmed[doubtful] = self.evidence(picture, take(found.fits, doubtful)) >= FOUND
        return found

    def find(
        self, picture: Picture, searches: Sequence[Search], known: Transforms, smallest: float = 0.0
    ) -> Candidates | None:
        """smallest: no smaller face is wanted."""
        parts = [self._detect(picture, search, known) for search in searches if search.cost > 0]
        if not (parts := [part for part in parts if len(part.scores)]):
            return None
        detections = concatenate(parts)
        rows = distinct(detections.transforms, detections.scores)
        rows = rows[sizes(detections.transforms[rows]) >= smallest]
        found = self._fit(picture, take(detections, rows), turning=False)
        if found is not None:
            distances = np.abs(found.fits.transforms[:, 1:] - known[:, 1]) / sizes(known)
            found.confirmed[(distances < _BEHIND).any(axis=1)] = False
        return found

    def in_boxes(self, picture: Picture, boxes: Floats, known: Transforms) -> Candidates | None:
        boxes = boxes[~same_face(of_boxes(boxes), known).any(axis=1)]
        return Candidates.given(self._finder.fit_boxes(picture, boxes)) if len(boxes) else None

    def second_look(self, picture: Picture, fits: Fits) -> Candidates:
        """Those of `fits` that the detector takes for faces too."""
        candidates = self._candidates(fits, self.evidence(picture, fits))
        return take(candidates, candidates.evidence >= FOUND)

    def evidence(self, picture: Picture, fits: Fits) -> Floats:
        """For fits that no search has found. It is 0 where the detector would put the face elsewhere."""
        evidence = np.zeros(len(fits.confidence))
        for row, values in enumerate(fits.transforms.tolist()):
            fitted = Similarity(*values)
            detected, odds = self._detector.verify(picture, fitted)
            if detected.inverse().after(fitted).departure() < _AGREEMENT:
                evidence[row] = sigmoid(np.array(odds)) * fits.confidence[row]
        return evidence

    def _candidates(self, fits: Fits, evidence: Floats) -> Candidates:
        """A small or half hidden face says little of who it is, so it must last before it gets an id."""
        return Candidates(fits, evidence, (evidence >= _PLAIN) & (sizes(fits.transforms) >= self.min_face))

    def _detect(self, picture: Picture, search: Search, known: Transforms) -> Detections:
        part = Picture(picture.pixels[search.top : search.bottom, search.left : search.right], picture.bgr)
        corner = np.array([0, complex(search.left, search.top)], np.complex64)
        transforms, scores = self._finder.detect(
            part, max(search.min_face, self.min_face), FOUND, known - corner
        )
        return Detections(transforms + corner, scores)

    def _fit(self, picture: Picture, detections: Detections, turning: bool) -> Candidates | None:
        if not len(detections.scores):
            return None
        fits, is_face = self._finder.fit_detections(picture, detections, turning)
        rows = np.flatnonzero(is_face)
        rows = rows[distinct(fits.transforms[rows], fits.confidence[rows])]
        rows = rows[np.argsort(-sizes(fits.transforms[rows]), kind="stable")]
        return take(self._candidates(fits, detections.scores * fits.confidence), rows) if len(rows) else None
