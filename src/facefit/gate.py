"""Which parts of a large picture are worth a scan, by a tiny network and then the detector's own."""

from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels
from facefit.network import Network
from facefit.picture import halve
from facefit.pyramid import GRID, Window

_LEAST_GATED = 100_000  # In a window of fewer pixels, the gate would not save what it costs.
_MOST_PASSED = 0.4  # If more of a window passes, to scan it once is cheaper than to scan its parts twice.
# Margins around a cell, in pixels: enough to rule most cells out, and enough for a face's true score.
_TIGHT, _WIDE = 16, 32
_LEAST_ODDS = -1.5  # The detector's log odds, with the tight margin, from which a cell gets the wide one.
_CALL_PIXELS = 1500  # Calling a network costs as much as this many pixels more.
_STRIP_PIXELS = 250_000  # A strip of patches takes no more after this.
_MEAN_SIDE, _SPREAD_SIDE, _SPREAD, _SPREAD_FLOOR = 11, 15, 32, 2  # For `normalise`.

Box = tuple[int, int, int, int]  # Left, top, right and bottom, in pixels.


def narrow(windows: Sequence[Window], gate: Network, detector: Network, threads: int = 1) -> Iterator[Window]:
    """The parts of `windows` that may hold a face.

    gate: sees a window at half size, and is positive for each cell, of `GRID` pixels, that may.
    """
    for window in windows:
        if (size := window.pixels.size) >= _LEAST_GATED:
            boxes = cover(gate(normalise(halve(window.pixels)), threads)["cells"][..., 0] > 0, _TIGHT)
            if _area(boxes) < _MOST_PASSED * size:
                likely = _confirmed(window, boxes, detector, threads)
                yield from (window.part(*box) for box in cover(likely, _WIDE))
                continue
        yield window


def normalise(grey: Pixels) -> Pixels:
    """Bring each neighbourhood to one brightness and contrast, so that a dark face passes as others do."""
    mean = cv2.blur(grey, (_MEAN_SIDE,) * 2)
    spread = cv2.blur(cv2.absdiff(grey, mean), (_SPREAD_SIDE,) * 2)
    contrast = cv2.subtract(grey, mean, dtype=cv2.CV_16S)
    signed = cv2.divide(contrast, spread.astype(np.int16) + _SPREAD_FLOOR, scale=_SPREAD)
    return np.asarray(cv2.add(signed, np.array([128.0]), dtype=cv2.CV_8U))


def _confirmed(window: Window, boxes: list[Box], detector: Network, threads: int) -> Any:
    """For each cell, whether the detector sees a hint of a face there, when it is shown only the boxes."""
    likely = np.zeros([side // GRID for side in window.pixels.shape], bool)
    scanned = run_packed(detector, [window.part(*box).pixels for box in boxes], threads)
    for (left, top, right, _), cells in zip(boxes, scanned, strict=True):
        stride = (right - left) // cells.shape[1]
        rows, columns = (cells[..., 0] > _LEAST_ODDS).nonzero()
        likely[(top + rows * stride) // GRID, (left + columns * stride) // GRID] = True
    return likely


def run_packed(network: Network, patches: Sequence[Pixels], threads: int = 1) -> list[Floats]:
    """The network's cells for each patch, whose sides are whole cells. Small patches share a call.

    They then stand side by side, so a face at the edge of one may seem to lie in the next too.
    """
    results = {}
    for strip in _strips([patch.shape for patch in patches]):
        lefts = np.cumsum([0, *(patches[index].shape[1] for index in strip)]).tolist()
        pixels = np.zeros((len(patches[strip[0]]), lefts[-1]), np.uint8)
        for index, left, right in zip(strip, lefts, lefts[1:], strict=False):
            rows = len(patches[index])
            pixels[:rows, left:right], pixels[rows:, left:right] = patches[index], patches[index][-1]
        cells = network(pixels, threads)["cells"]
        stride = len(pixels) // len(cells)
        for index, left, right in zip(strip, lefts, lefts[1:], strict=False):
            results[index] = cells[: len(patches[index]) // stride, left // stride : right // stride]
    return [results[index] for index in range(len(patches))]


def _strips(shapes: Sequence[tuple[int, ...]]) -> list[list[int]]:
    """Indices in groups, the tallest first. A group ends where its padding would cost more than a call."""
    strips: list[list[int]] = []
    tallest, padding, area = 0, 0, _STRIP_PIXELS
    for index in sorted(range(len(shapes)), key=lambda index: -shapes[index][0]):
        height, width = shapes[index]
        padding += (tallest - height) * width
        if padding > _CALL_PIXELS or area >= _STRIP_PIXELS:
            strips.append([])
            tallest, padding, area = height, 0, 0
        strips[-1].append(index)
        area += tallest * width
    return strips


def cover(chosen: Any, margin: int) -> list[Box]:
    """Boxes of little area that hold each chosen cell and its margin. chosen: (rows, columns) of bools.

    The margin is a multiple of half a cell. The boxes' sides are whole cells, and stay within the grid.
    """
    cells, (height, width) = chosen.view(np.uint8), np.multiply(chosen.shape, GRID).tolist()
    reach = 2 * margin // GRID
    _, labels, stats, _ = cv2.connectedComponentsWithStats(
        cv2.dilate(cells, np.ones((reach, reach), np.uint8))
    )
    labels, boxes = labels * cells, []
    for label, (x, y, columns, rows, _) in enumerate(stats[1:].tolist(), 1):
        group = (labels[y : y + rows, x : x + columns] == label).view(np.uint8)
        for left, top, right, bottom in _split(group, x, y, margin):
            (left, right), (top, bottom) = _clipped(left, right, width), _clipped(top, bottom, height)
            boxes.append((left, top, right, bottom))
    return min(boxes, [(0, 0, width, height)], key=_area)


def _split(cells: Any, column: int, row: int, margin: int) -> list[Box]:
    """One box around some cells or, if they are smaller, those for each half. column, row: of the first."""
    x, y, columns, rows = cv2.boundingRect(cells)
    cells, column, row = cells[y : y + rows, x : x + columns], column + x, row + y
    left, top = GRID * column - margin, GRID * row - margin
    whole = [(left, top, left + GRID * columns + 2 * margin, top + GRID * rows + 2 * margin)]
    if max(columns, rows) <= 2 or cv2.countNonZero(cells) == cells.size:
        return whole
    x, y = (columns // 2, 0) if columns > rows else (0, rows // 2)
    first, second = cells[: y or rows, : x or columns], cells[y:, x:]
    halves = _split(first, column, row, margin) + _split(second, column + x, row + y, margin)
    return min(whole, halves, key=_area)


def _clipped(start: int, stop: int, length: int) -> tuple[int, int]:
    """The part of a span from 0 to `length`, grown to whole cells."""
    start, stop = max(start, 0), min(stop, length)
    spare = (start - stop) % GRID
    return (start - spare, stop) if start else (start, stop + spare)


def _area(boxes: list[Box]) -> int:
    return sum((right - left) * (bottom - top) for left, top, right, bottom in boxes)
