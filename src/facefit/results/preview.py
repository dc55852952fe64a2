"""The picture on which a notebook shows a result."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels
from facefit.errors import FacefitError
from facefit.io.images.files import read_rgb
from facefit.results.drawing import INK

_PHOTO_SIDE, _PLAIN_SIDE = 800, 360  # The longer side, in pixels.


class Ground(NamedTuple):
    """Pixels to draw on: the picture, cut at `origin` and resized by `scale`."""

    rgb: Pixels
    scale: float
    origin: Floats


def ground(photo: Path | None, boxes: Floats) -> Ground | None:
    """The photo or, if there is no file of it, a plain ground around the faces' boxes, if there are any."""
    if photo is not None:
        with suppress(FacefitError):  # The file may have gone since.
            rgb = read_rgb(photo)
            scale = min(_PHOTO_SIDE / max(rgb.shape), 1)
            size = [max(round(side * scale), 1) for side in rgb.shape[1::-1]]
            return Ground(np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)), scale, np.zeros(2))
    if not len(boxes):
        return None
    low, high = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    room = 0.15 * max((high - low).max(), 1)
    scale = _PLAIN_SIDE / ((high - low).max() + 2 * room)
    width, height = np.rint((high - low + 2 * room) * scale).astype(int)
    return Ground(np.full((height, width, 3), INK, np.uint8), scale, low - room)


def to_jpeg(rgb: Pixels) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()
