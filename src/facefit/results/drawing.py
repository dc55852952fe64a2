"""Landmarks drawn on pixels."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from facefit import limits
from facefit.arrays import Floats, Pixels, Points, to_pairs, to_points
from facefit.errors import FacefitError
from facefit.geometry.scheme import Indices
from facefit.io.images.files import read_rgb
from facefit.picture import halve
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
SHIFT = 4  # OpenCV takes positions in sixteenths of a pixel.
_PHOTO_SIDE, _PLAIN_SIDE = 800, 360  # A backdrop's longer side, in pixels.
_OPAQUE, _LINE_COVER, _HIDDEN_COVER = 255, 140, 107
_ARROWHEAD = 0.2  # As a share of the arrow's length.


def colour_of(face_id: int) -> Colour:
    return PALETTE[face_id % len(PALETTE)]


class Stencil(NamedTuple):
    """Where one colour goes. cover: (height, width), from 0 for none of it to 255.

    Its corner and its sides are even, so that it can be halved for a video's colour planes.
    """

    left: int
    top: int
    cover: Pixels
    colour: Colour

    @classmethod
    def around(cls, places: Points, margin: float, size: tuple[int, int], colour: Colour) -> Stencil:
        """An empty one, for as much of that area as lies in a picture of this width and height."""
        left, top, right, bottom = (
            2 * math.ceil(min(max(bound, 0), side) / 2)
            for bound, side in zip(_bounds(places, margin + 2), size * 2, strict=True)
        )
        return cls(left, top, np.zeros((bottom - top, right - left), np.uint8), colour)

    def locate(self, places: Points) -> Any:
        """(n,) in the picture -> (n, 2) in the cover, as OpenCV takes them."""
        return np.rint(to_pairs((places - complex(self.left, self.top)) * 2**SHIFT)).astype(np.int32)

    def halved(self) -> Stencil:
        return self._replace(left=self.left // 2, top=self.top // 2, cover=halve(self.cover))

    def paint(self, canvas: Pixels, value: float | Colour) -> None:
        """Blend a value into a (height, width) plane, or a colour into (height, width, 3) pixels."""
        height, width = self.cover.shape
        patch = canvas[self.top : self.top + height, self.left : self.left + width]
        cover: Any = self.cover[: patch.shape[0], : patch.shape[1]]  # A picture's side may be odd.
        if not cover.size:
            return
        if isinstance(value, tuple):
            added = cv2.merge([cv2.convertScaleAbs(cover, alpha=channel / _OPAQUE) for channel in value])
            uncovered = cv2.cvtColor(~cover, cv2.COLOR_GRAY2RGB)
        else:
            added, uncovered = cv2.convertScaleAbs(cover, alpha=value / _OPAQUE), ~cover
        cv2.multiply(patch, uncovered, patch, 1 / _OPAQUE)
        cv2.add(patch, added, patch)


def face_stencils(
    size: tuple[int, int],
    points: Floats,
    seen: Any,
    lines: Sequence[Indices],
    irises: Floats,
    box: Floats,
    gaze: Floats | None,
    colour: Colour,
    tag: str,
) -> list[Stencil]:
    """What is drawn of a face in a picture of this width and height. Points not `seen` are dimmed."""
    if not np.abs(points).max() <= limits.MAX_COORDINATE:
        return []
    face_size, shape = _face_size(box), to_points(points)
    radius = max(face_size / 110, 0.6) * (1.5 if len(points) < 20 else 1)
    known = irises[np.abs(irises).max(axis=1) <= limits.MAX_COORDINATE]
    # A curve's cost is the number of its segments, of which a small face needs fewer to look smooth.
    stride = 4 if face_size < 150 else 2 if face_size < 500 else 1
    chains = [line for line in lines if len(line) > 1]
    parts = [
        part[::stride]
        for line, curve in zip(chains, curves(shape, chains), strict=True)
        for part in _seen_parts(curve, seen[list(line)].tolist())
    ]
    stencils = [_marks(size, shape, seen, parts, known, radius, colour)]
    if tag:
        stencils += _tag(size, tag, box, colour)
    if gaze is not None:
        stencils += _arrows(size, irises, gaze, face_size, colour)
    return [stencil for stencil in stencils if stencil.cover.size]


def _arrows(
    size: tuple[int, int], irises: Floats, gaze: Floats, face_size: float, colour: Colour
) -> Iterator[Stencil]:
    """One from each iris, (2, 3), along its eye's `gaze`, (2, 3), foreshortened from the face's size."""
    width = max(round(face_size / 90), 1)
    for arrow in np.stack([irises[:, :2], irises[:, :2] + face_size * gaze[:, :2]], axis=1):
        if np.abs(arrow).max() <= limits.MAX_COORDINATE:
            ends = to_points(arrow)
            stencil = Stencil.around(ends, _ARROWHEAD * abs(ends[1] - ends[0]) + width, size, colour)
            if stencil.cover.size:
                start, end = stencil.locate(ends).tolist()
                cv2.arrowedLine(stencil.cover, start, end, _OPAQUE, width, cv2.LINE_AA, SHIFT, _ARROWHEAD)
                yield stencil


def _bounds(places: Points, margin: float) -> tuple[Any, ...]:
    x, y = places.real, places.imag
    return x.min() - margin, y.min() - margin, x.max() + margin, y.max() + margin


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


def _marks(
    size: tuple[int, int],
    points: Points,
    seen: Any,
    lines: list[Points],
    irises: Floats,
    radius: float,
    colour: Colour,
) -> Stencil:
    centres, radii = to_points(irises[:, :2]), np.abs(irises[:, 2])
    extent = np.concatenate([points, *lines, centres - radii * (1 + 1j), centres + radii * (1 + 1j)])
    stencil = Stencil.around(extent, radius + 2, size, colour)
    if not stencil.cover.size:
        return stencil
    width, places = max(round(radius / 2), 1), stencil.locate(points)
    _draw_circles(stencil.cover, places[~seen], radius, _HIDDEN_COVER)
    cv2.polylines(
        stencil.cover, list(map(stencil.locate, lines)), False, _LINE_COVER, width, cv2.LINE_AA, SHIFT
    )
    for centre, reach in zip(stencil.locate(centres), radii.tolist(), strict=True):
        _draw_circles(stencil.cover, centre[None], reach, _LINE_COVER, max(width // 2, 1))
    _draw_circles(stencil.cover, places[seen], radius, _OPAQUE)
    return stencil


def _draw_circles(cover: Pixels, places: Any, radius: float, value: int, width: int = cv2.FILLED) -> None:
    reach = round(radius * 2**SHIFT)
    for place in places.tolist():
        cv2.circle(cover, place, reach, value, width, cv2.LINE_AA, SHIFT)


def _tag(size: tuple[int, int], text: str, box: Floats, colour: Colour) -> list[Stencil]:
    """A tag above the box's top-left corner, kept inside the picture, and its text."""
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, min(max(_face_size(box) / 260, 0.35), 4.0)
    weight, pad = max(round(scale * 1.6), 1), round(6 * scale)
    (width, height), _ = cv2.getTextSize(text, font, scale, weight)
    width, height = width + 2 * pad, height + 2 * pad
    x = max(min(round(float(box[0])), size[0] - width), 0)
    y = max(min(round(float(box[1])) - height - pad, size[1] - height), 0)
    corners = np.array([complex(x, y), complex(x + width, y + height)])
    label, writing = Stencil.around(corners, 0, size, colour), Stencil.around(corners, 0, size, _INK)
    x, y = x - label.left, y - label.top
    label.cover[y : y + height + 1, x : x + width + 1] = _OPAQUE
    cv2.putText(writing.cover, text, (x + pad, y + height - pad), font, scale, _OPAQUE, weight, cv2.LINE_AA)
    return [label, writing]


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
