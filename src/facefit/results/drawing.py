"""Landmarks drawn on pixels."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from facefit import limits
from facefit.arrays import Floats, Pixels, Points, to_pairs, to_points
from facefit.errors import FacefitError
from facefit.geometry.scheme import Indices
from facefit.io.images.files import read_rgb
from facefit.results.outlines import curves

Colour = tuple[int, ...]

# RGB, by id. Light and saturated, so that they stand out from any skin.
PALETTE: tuple[Colour, ...] = (
    (46, 240, 190),
    (255, 214, 64),
    (96, 190, 255),
    (255, 122, 200),
    (178, 245, 80),
    (190, 160, 255),
)
_INK = (16, 20, 26)
_SHIFT = 4  # OpenCV takes positions in sixteenths of a pixel.
_PHOTO_SIDE, _PLAIN_SIDE = 800, 360  # A backdrop's longer side, in pixels.
_LINE_OPACITY, _HIDDEN_OPACITY = 0.55, 0.42


def colour_of(face_id: int) -> Colour:
    return PALETTE[face_id % len(PALETTE)]


def draw_face(
    canvas: Pixels,
    points: Floats,
    seen: Any,
    lines: Sequence[Indices],
    irises: Floats,
    box: Floats,
    colour: Colour,
    tag: str,
) -> None:
    """Draw one face on (height, width, 3) pixels. Points that are not `seen` are dimmed."""
    if not np.abs(points).max() <= limits.MAX_COORDINATE:
        return
    size = _face_size(box)
    radius = max(size / 110, 0.6) * (1.5 if len(points) < 20 else 1)
    known = irises[np.abs(irises).max(axis=1) <= limits.MAX_COORDINATE]
    shape = to_points(points)
    # A curve's cost is the number of its segments, of which a small face needs fewer to look smooth.
    stride = 4 if size < 150 else 2 if size < 500 else 1
    chains = [line for line in lines if len(line) > 1]
    parts = [
        part[::stride]
        for line, curve in zip(chains, curves(shape, chains), strict=True)
        for part in _seen_parts(curve, seen[list(line)].tolist())
    ]
    _draw_marks(canvas, shape, seen, parts, known, radius, colour)
    if tag:
        _draw_tag(canvas, tag, box, size, colour)


def draw_gaze(canvas: Pixels, irises: Floats, gaze: Floats, box: Floats, colour: Colour) -> None:
    """An arrow from each iris, (2, 3), along its eye's `gaze`, (2, 3), foreshortened from the face's size."""
    size = _face_size(box)
    for arrow in np.stack([irises[:, :2], irises[:, :2] + size * gaze[:, :2]], axis=1):
        if np.abs(arrow).max() <= limits.MAX_COORDINATE:
            start, end = np.rint(arrow * 2**_SHIFT).astype(int).tolist()
            cv2.arrowedLine(canvas, start, end, colour, max(round(size / 90), 1), cv2.LINE_AA, _SHIFT, 0.2)


def _face_size(box: Floats) -> float:
    x0, y0, x1, y1 = box.tolist()
    return abs((x1 - x0) * (y1 - y0)) ** 0.5


def _seen_parts(curve: Points, seen: list[bool]) -> Iterator[Points]:
    """The stretches of a curve that join no two hidden points: a profile's far jaw would cross its cheek."""
    start, length = 0, (len(curve) - 1) // (len(seen) - 1)
    for shown, steps in groupby(map(any, pairwise(seen))):
        end = start + length * len(list(steps))
        if shown:
            yield curve[start : end + 1]
        start = end


def _draw_marks(
    canvas: Pixels,
    points: Points,
    seen: Any,
    lines: list[Points],
    irises: Floats,
    radius: float,
    colour: Colour,
) -> None:
    centres, radii = to_points(irises[:, :2]), np.abs(irises[:, 2])
    extent = np.concatenate([points, *lines, centres - radii * (1 + 1j), centres + radii * (1 + 1j)])
    left, top = (int(max(axis.min() - radius - 3, 0)) for axis in (extent.real, extent.imag))
    right, bottom = (int(max(axis.max() + radius + 4, 0)) for axis in (extent.real, extent.imag))
    patch = canvas[top:bottom, left:right]
    if not patch.size:
        return

    def in_patch(places: Points) -> Any:
        return np.rint(to_pairs((places - complex(left, top)) * 2**_SHIFT)).astype(np.int32)

    if lines or len(irises):
        layer, width = patch.copy(), max(round(radius / 2), 1)
        cv2.polylines(layer, list(map(in_patch, lines)), False, colour, width, cv2.LINE_AA, _SHIFT)
        for centre, reach in zip(in_patch(centres).tolist(), radii.tolist(), strict=True):
            cv2.circle(
                layer, centre, round(reach * 2**_SHIFT), colour, max(width // 2, 1), cv2.LINE_AA, _SHIFT
            )
        cv2.addWeighted(layer, _LINE_OPACITY, patch, 1 - _LINE_OPACITY, 0, patch)
    places = in_patch(points)
    if not seen.all():
        layer = patch.copy()
        _draw_dots(layer, places[~seen], radius, colour)
        cv2.addWeighted(layer, _HIDDEN_OPACITY, patch, 1 - _HIDDEN_OPACITY, 0, patch)
    _draw_dots(patch, places[seen], radius, colour)


def _draw_dots(canvas: Pixels, places: Any, radius: float, colour: Colour) -> None:
    reach = round(radius * 2**_SHIFT)
    for place in places.tolist():
        cv2.circle(canvas, place, reach, colour, cv2.FILLED, cv2.LINE_AA, _SHIFT)


def _draw_tag(canvas: Pixels, text: str, box: Floats, size: float, colour: Colour) -> None:
    """A tag above the box's top-left corner, kept inside the picture."""
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, min(max(size / 260, 0.35), 4.0)
    weight, pad = max(round(scale * 1.6), 1), round(6 * scale)
    (width, height), _ = cv2.getTextSize(text, font, scale, weight)
    width, height = width + 2 * pad, height + 2 * pad
    x = max(min(round(float(box[0])), canvas.shape[1] - width), 0)
    y = max(min(round(float(box[1])) - height - pad, canvas.shape[0] - height), 0)
    cv2.rectangle(canvas, (x, y), (x + width, y + height), colour, cv2.FILLED)
    cv2.putText(canvas, text, (x + pad, y + height - pad), font, scale, _INK, weight, cv2.LINE_AA)


def backdrop(photo: Path | None, boxes: Floats) -> tuple[Pixels, float, Floats] | None:
    """Pixels for a notebook to show faces on, the scale of those, and their origin in the faces' picture.

    They are the photo or, if there is no file of it, a plain area around the boxes, if there are any.
    """
    if photo is not None:
        with suppress(FacefitError):  # The file may have gone since.
            rgb = read_rgb(photo)
            scale = min(_PHOTO_SIDE / max(rgb.shape), 1)
            size = [max(round(side * scale), 1) for side in rgb.shape[1::-1]]
            return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)), scale, np.zeros(2)
    if not len(boxes):
        return None
    low, high = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    room = 0.15 * max((high - low).max(), 1)
    scale = _PLAIN_SIDE / ((high - low).max() + 2 * room)
    width, height = np.rint((high - low + 2 * room) * scale).astype(int)
    return np.full((height, width, 3), _INK, np.uint8), scale, low - room
