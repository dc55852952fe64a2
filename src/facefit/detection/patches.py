"""From scattered cells of an image to a few small images, which a network scans in few calls."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from facefit.arrays import Bools, Pixels
from facefit.detection.pyramid import GRID

_LONGEST_SIDE = 48  # Of a box, in cells. This bounds the network's memory.
_CALL_PIXELS = 1200  # Calling the detector's network costs as much as this many pixels more.
_STRIP_PIXELS = 100_000  # A strip takes no further patch once it is this large.


class Box(NamedTuple):
    """In pixels."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top


class Strip(NamedTuple):
    """Patches of an image, side by side. lefts: the column of `pixels` at which each of `boxes` begins."""

    pixels: Pixels
    boxes: list[Box]
    lefts: list[int]


def cover(chosen: Bools) -> list[Box]:
    """Boxes of little area that hold each chosen cell and its neighbours. chosen: (rows, columns)."""
    cells = chosen.view(np.uint8)
    # Cells belong together if their margins overlap.
    grown = cv2.dilate(cells, np.ones((2, 2), np.uint8))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(grown)
    labels *= cells
    height, width = GRID * chosen.shape[0], GRID * chosen.shape[1]
    boxes = []
    for label, (x, y, n_columns, n_rows, _) in enumerate(stats[1:].tolist(), 1):
        group = labels[y : y + n_rows, x : x + n_columns] == label
        for left, top, right, bottom in _split(group.view(np.uint8), x, y):
            boxes.append(Box(max(left, 0), max(top, 0), min(right, width), min(bottom, height)))
    return boxes


def pack(image: Pixels, boxes: Sequence[Box]) -> Iterator[Strip]:
    """The boxes' pixels, the tallest first. A strip ends where its padding would cost more than a call."""
    group: list[Box] = []
    padding = area = 0
    for box in sorted(boxes, key=lambda box: -box.height):
        if group:
            padding += (group[0].height - box.height) * box.width
            if padding > _CALL_PIXELS or area >= _STRIP_PIXELS:
                yield _strip(image, group)
                group = []
                padding = area = 0
        group.append(box)
        area += group[0].height * box.width
    if group:
        yield _strip(image, group)


def _strip(image: Pixels, boxes: list[Box]) -> Strip:
    pixels = np.empty((boxes[0].height, sum(box.width for box in boxes)), np.uint8)
    lefts = []
    left = 0
    for box in boxes:
        patch = image[box.top : box.bottom, box.left : box.right]
        pixels[: box.height, left : left + box.width] = patch
        pixels[box.height :, left : left + box.width] = patch[-1]
        lefts.append(left)
        left += box.width
    return Strip(pixels, boxes, lefts)


def _split(cells: Any, column: int, row: int) -> list[Box]:
    """One box around some cells or, if they are smaller, those for each half. column, row: of the first."""
    x, y, n_columns, n_rows = cv2.boundingRect(cells)
    cells = cells[y : y + n_rows, x : x + n_columns]
    column += x
    row += y
    whole = Box(
        GRID * (column - 1), GRID * (row - 1), GRID * (column + n_columns + 1), GRID * (row + n_rows + 1)
    )
    too_long = max(n_columns, n_rows) > _LONGEST_SIDE
    # A cut adds a margin to each half, so it gains only if it leaves out more cells than that adds.
    if not too_long and cells.size - cv2.countNonZero(cells) <= 2 * min(n_columns, n_rows):
        return [whole]
    if n_columns > n_rows:
        half = n_columns // 2
        halves = _split(cells[:, :half], column, row) + _split(cells[:, half:], column + half, row)
    else:
        half = n_rows // 2
        halves = _split(cells[:half], column, row) + _split(cells[half:], column, row + half)
    smaller = sum(box.width * box.height for box in halves) < whole.width * whole.height
    return halves if too_long or smaller else [whole]
