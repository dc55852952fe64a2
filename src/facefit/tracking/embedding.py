"""From a face to a vector, such that one person's are alike."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels
from facefit.descriptors.learned import SPREAD_FLOOR, Encoder
from facefit.geometry.similarity import Similarity
from facefit.geometry.transforms import Transforms
from facefit.picture import Picture

_OFFSET = 0.3  # The same for every crop.
HEAD_FACE = 16  # A face's size in the crop of its head, which is twice as wide.


@dataclass(frozen=True, eq=False)
class Whitening:
    """Takes away what all faces share, and shrinks the directions in which one person's vary.

    mean: (size,), of unit vectors. axes: (size, size).
    """

    mean: Floats
    axes: Floats

    def __call__(self, features: Floats) -> Any:
        return unit((unit(features) - self.mean).dot(self.axes))


@dataclass(frozen=True, eq=False)
class Embedding:
    """A unit vector of two parts: the encoder's for the face, and then the edges of the head around it.

    face_share: of two vectors' dot product. Within one video, hair and clothes say who it is too.
    """

    encoder: Encoder
    face: Whitening
    head: Whitening
    face_share: float

    def __call__(self, picture: Picture, transforms: Transforms) -> Floats:
        """(n, 2) -> (n, size): each face's vector, and then its offset."""
        rows = []
        for transform in transforms:
            face = self.face(self.encoder(picture, transform[None])[0])
            head = self.head(edges(cut_head(picture, Similarity(*transform.tolist()))))
            parts = math.sqrt(self.face_share) * face, math.sqrt(1 - self.face_share) * head
            rows.append(np.concatenate([*parts, [_OFFSET]], dtype=np.float32))
        return np.array(rows)


def cut_head(picture: Picture, frame: Similarity) -> Pixels:
    return picture.crop(frame, 2 * HEAD_FACE, HEAD_FACE)


def edges(head: Pixels) -> Any:
    """The directions of a head's edges, with and without their sign, pooled on an 8x8 grid."""
    slopes = cv2.merge([cv2.Sobel(head, cv2.CV_32F, *order, scale=1 / 4) for order in ((1, 0), (0, 1))])
    signed = slopes.view(np.complex64)
    signed /= np.abs(signed) + SPREAD_FLOOR
    both = np.concatenate([signed, signed * signed], axis=2).view(np.float32)
    return cv2.pyrDown(cv2.pyrDown(both)).ravel()


def unit(vectors: Floats) -> Any:
    """Along the last axis. Zero stays zero."""
    return vectors / np.sqrt(np.vecdot(vectors, vectors) + np.finfo(np.float32).tiny)[..., None]
