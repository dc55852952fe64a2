"""Tiny pictures of faces, which show cheaply when one has changed."""

import math
from typing import Any

import cv2

from facefit.arrays import Floats, Pixels
from facefit.geometry.transforms import Transforms
from facefit.picture import Picture

_SIDE = 16  # In pixels. The face fills the thumbnail, so that scenery has no say.


def thumbnails(picture: Picture, transforms: Transforms) -> list[Floats]:
    """One for each face, such that the dot product of two is their correlation."""
    return [_normalised(crop) for crop in picture.crops(transforms, _SIDE, _SIDE)]


def _normalised(crop: Pixels) -> Any:
    mean, spread = cv2.meanStdDev(crop)
    gain = 1 / (_SIDE * spread.item() or math.inf)
    return cv2.addWeighted(crop, gain, crop, 0, -gain * mean.item(), dtype=cv2.CV_32F).ravel()
