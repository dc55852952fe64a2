"""Landmarks drawn on pixels."""

from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from facefit import limits
from facefit.arrays import Floats, Pixels

if TYPE_CHECKING:
    from facefit.results.faces import Faces

Colour = tuple[int, int, int]

# RGB, by id. Light and saturated, so that they stand out from any skin.
PALETTE: tuple[Colour, ...] = (
    (46, 240, 190),
    (255, 214, 64),
    (96, 190, 255),
    (255, 122, 200),
    (178, 245, 80),
    (190, 160, 255),
)
INK = (16, 20, 26)
_SHIFT = 4  # OpenCV takes positions in sixteenths of a pixel.
_LINE_OPACITY, _HIDDEN_OPACITY = 0.55, 0.42


def draw(rgb: Pixels, faces: "Faces", *, ids: bool = False, bgr: bool = False) -> Pixels:
    """A copy of (height, width, 3) pixels with the faces' points on it, and their `ids` if asked.

    Hidden points are dimmed, and so is all of a fit that failed.
    """
    canvas = np.array(rgb, order="C")
    for points, seen, box, number in zip(faces.points, faces.seen, faces.boxes, faces.ids, strict=True):
        if not np.abs(points).max() <= limits.MAX_COORDINATE:
            continue
        colour = PALETTE[number % len(PALETTE)]
        colour = colour[::-1] if bgr else colour
        size = float(np.sqrt(abs((box[2] - box[0]) * (box[3] - box[1]))))
        _draw_face(canvas, points, seen, faces.scheme.lines, size, colour)
        if ids:
            _draw_label(canvas, str(number), box, size, colour)
    return canvas


def _draw_face(
    canvas: Pixels, points: Floats, seen: Any, lines: tuple[tuple[int, ...], ...], size: float, colour: Colour
) -> None:
    radius = max(size / 110, 0.6) * (1.5 if len(points) < 20 else 1)
    left, top = np.maximum(points.min(axis=0) - radius - 3, 0).astype(int)
    right, bottom = np.maximum(points.max(axis=0) + radius + 4, 0).astype(int)
    patch = canvas[top:bottom, left:right]
    if not patch.size:
        return
    places = np.rint((points - (left, top)) * 2**_SHIFT).astype(np.int32)
    if lines:
        layer, chains = patch.copy(), [places[list(line)] for line in lines]
        cv2.polylines(layer, chains, False, colour, max(round(radius / 2), 1), cv2.LINE_AA, _SHIFT)
        cv2.addWeighted(layer, _LINE_OPACITY, patch, 1 - _LINE_OPACITY, 0, patch)
    if not seen.all():
        layer = patch.copy()
        _draw_dots(layer, places[~seen], radius, colour)
        cv2.addWeighted(layer, _HIDDEN_OPACITY, patch, 1 - _HIDDEN_OPACITY, 0, patch)
    _draw_dots(patch, places[seen], radius, colour)


def _draw_dots(canvas: Pixels, places: Any, radius: float, colour: Colour) -> None:
    for place in places.tolist():
        cv2.circle(canvas, place, round(radius * 2**_SHIFT), colour, cv2.FILLED, cv2.LINE_AA, _SHIFT)


def _draw_label(canvas: Pixels, text: str, box: Floats, size: float, colour: Colour) -> None:
    """A tag above the box's top-left corner, kept inside the picture."""
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, min(max(size / 260, 0.35), 4.0)
    weight, pad = max(round(scale * 1.6), 1), round(6 * scale)
    (width, height), _ = cv2.getTextSize(text, font, scale, weight)
    width, height = width + 2 * pad, height + 2 * pad
    x = max(min(round(float(box[0])), canvas.shape[1] - width), 0)
    y = max(min(round(float(box[1])) - height - pad, canvas.shape[0] - height), 0)
    cv2.rectangle(canvas, (x, y), (x + width, y + height), colour, cv2.FILLED)
    cv2.putText(canvas, text, (x + pad, y + height - pad), font, scale, INK, weight, cv2.LINE_AA)
