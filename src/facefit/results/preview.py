"""The picture of a result that a notebook shows."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from facefit.errors import FacefitError
from facefit.io.images.files import read_rgb
from facefit.results.drawing import INK, draw

if TYPE_CHECKING:
    from facefit.results.faces import Faces

_PHOTO_SIDE, _PLAIN_SIDE = 800, 360  # The longer side, in pixels.


def preview(faces: "Faces") -> bytes | None:
    """A JPEG of the faces on their photo or, if there is no file of it, on a plain ground."""
    if faces.photo is not None:
        with suppress(FacefitError):  # The file may have gone since.
            photo = read_rgb(faces.photo)
            scale = min(_PHOTO_SIDE / max(photo.shape), 1)
            size = [max(round(side * scale), 1) for side in photo.shape[1::-1]]
            small = cv2.resize(photo, size, interpolation=cv2.INTER_AREA)
            return _encode(small, faces.scaled(scale))
    if not faces:
        return None
    low, high = faces.boxes[:, :2].min(axis=0), faces.boxes[:, 2:].max(axis=0)
    room = 0.15 * max((high - low).max(), 1)
    scale = _PLAIN_SIDE / ((high - low).max() + 2 * room)
    width, height = np.rint((high - low + 2 * room) * scale).astype(int)
    return _encode(np.full((height, width, 3), INK, np.uint8), faces.scaled(scale, low - room))


def _encode(ground: Any, faces: "Faces") -> bytes:
    drawn = draw(ground, faces, ids=len(faces) > 1)
    return cv2.imencode(".jpg", cv2.cvtColor(drawn, cv2.COLOR_RGB2BGR))[1].tobytes()
