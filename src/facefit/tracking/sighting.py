"""One look at a face, in terms by which it can be compared with others."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from facefit import limits
from facefit.arrays import Floats, Pixels
from facefit.descriptors.learned import SPREAD_FLOOR, Encoder
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.search import changes, least_change
from facefit.tracking.settings import Settings

SIDE = 16  # Of a face, in the pixels of the small crops that are compared.
FACE_ALONE = slice(SIDE**2, None)  # The encoder's part of a vector.


class Sighting(NamedTuple):
    """vector: of unit length. Two vectors' dot product is their likeness, in which the face and the head
    around it count equally. Within one video, hair and clothes say as much of a person as the face does.
    """

    frame: Similarity
    time: float
    vector: Floats
    head: Pixels
    patch: Floats

    @classmethod
    def of(cls, encoder: Encoder, picture: Picture, frame: Similarity, time: float) -> "Sighting":
        head = _head(picture, frame)
        vector = np.concatenate([unit(_edges(head)), unit(encoder(picture, frame))])
        return cls(frame, time, unit(vector), head, patch_of(picture, frame))

    def changed_share(self, picture: Picture, settings: Settings) -> float:
        """How much of the place where this head was looks different in `picture`."""
        changed = changes(self.head, _head(picture, self.frame), least_change(self.head, settings))
        return cv2.countNonZero(changed) / self.head.size


def patch_of(picture: Picture, frame: Similarity) -> Floats:
    """A cheap copy of a head, to show when it changes. Two patches' dot product is their correlation."""
    crop = picture.crop(frame, SIDE, SIDE / math.sqrt(2))
    mean, spread = cv2.meanStdDev(crop)
    gain = 1 / (SIDE * spread.item() or math.inf)
    return cv2.addWeighted(crop, gain, crop, 0, -gain * mean.item(), dtype=cv2.CV_32F).ravel()  # type: ignore[return-value]


def _head(picture: Picture, frame: Similarity) -> Pixels:
    return picture.crop(frame, 2 * SIDE, SIDE)


def _edges(head: Pixels) -> Any:
    """The directions of a head's edges, with and without their sign, pooled on an 8x8 grid."""
    slopes = cv2.merge([cv2.Sobel(head, cv2.CV_32F, *order, scale=1 / 4) for order in ((1, 0), (0, 1))])
    signed = slopes.view(np.complex64)
    signed /= np.abs(signed) + SPREAD_FLOOR
    return cv2.pyrDown(
        cv2.pyrDown(np.concatenate([signed, signed * signed], axis=2).view(np.float32))
    ).ravel()


def vectors_of(sightings: Sequence[Sighting]) -> Floats:
    return np.array([sighting.vector for sighting in sightings])


def likeness(ones: Floats, others: Floats) -> float:
    """That of the nearest pair from two faces' vectors, (n, size) each.

    Each vector is first pulled halfway to the mean of its face's, which cancels what is accidental.
    """
    ones, others = (unit(vectors + unit(vectors.sum(axis=0))) for vectors in map(unit, (ones, others)))
    return float(ones.dot(others.T).max())


def most_varied(vectors: Floats, spared: int = 0) -> list[int]:
    """The indices of those to keep: the last `spared`, and those that are least like an earlier one."""
    redundancy = np.tril(vectors.dot(vectors.T), -1).max(axis=1)
    redundancy[len(vectors) - spared :] = 0
    return sorted(redundancy.argsort(kind="stable")[: limits.MAX_SIGHTINGS].tolist())


def unit(vectors: Floats) -> Any:
    """Along the last axis. Zero stays zero."""
    return vectors / np.sqrt(np.vecdot(vectors, vectors) + np.finfo(np.float32).tiny)[..., None]
