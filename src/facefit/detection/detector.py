"""The face detector: one small network, which scans the parts of a pyramid that its gate passes."""

import cmath
import math
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from facefit.arrays import Floats, sigmoid
from facefit.descriptors.learned import standardise
from facefit.detection.gate import passing_cells
from facefit.detection.overlap import distinct, same_face
from facefit.detection.patches import Box, Strip, cover, pack
from facefit.detection.pyramid import GRID, Pyramid
from facefit.geometry.similarity import Similarity
from facefit.geometry.transforms import Transforms, stack
from facefit.network import Network
from facefit.picture import Picture
from facefit.records import take

STRIDE = 8  # Pixels from one of the network's cells to the next.
SMALLEST = 24.0  # The first level of the pyramid shows `min_face` at this size.
USUAL = 26.0  # The size that the network's sizes are relative to.

# In a pyramid of fewer pixels, the gate saves under a tenth of the time, and loses faces.
_LEAST_GATED = 160_000
_LENIENCE = 0.4  # A proposal needs this share of the score that a face does.
_SURE = 0.85  # A proposal with a lower score is verified, on an upright crop of its own.
_CLOSE_SIDE, _CLOSE_FACE = 64, 32.0  # That crop's side, and the face's size in it.
_SCAN_SHARE = 0.35  # The scan's share of a verified place's log odds.


class Detections(NamedTuple):
    """Likely faces. transforms: (n, 2), roll included. scores: (n,), probabilities."""

    transforms: Transforms
    scores: Floats


@dataclass(frozen=True, eq=False)
class Detector:
    """network: gives for each cell a face's log odds, its offset, log size, and roll's cosine and sine.

    gate: spares the network most of a large picture. Without one, all of it is scanned.
    """

    network: Network
    gate: Network | None = None

    def __call__(
        self,
        picture: Picture,
        min_face: float,
        threshold: float,
        threads: int = 1,
        known: Transforms | None = None,
    ) -> Detections:
        """The faces of about `min_face` pixels and more, at any roll, the surest first.

        known: faces to leave out, which spares verifying them.
        """
        transforms, odds = self._propose(picture, min_face, _log_odds(_LENIENCE * threshold), threads)
        if not len(odds):
            return Detections(transforms, odds)
        kept = distinct(transforms, odds)
        if known is not None:
            kept = kept[~same_face(transforms[kept], known).any(axis=1)]
        transforms, odds = transforms[kept], odds[kept]
        (doubtful,) = np.nonzero(odds < _log_odds(_SURE))
        for row in doubtful.tolist():
            transforms[row], close_odds = self.verify(picture, Similarity(*transforms[row].tolist()))
            odds[row] = close_odds + _SCAN_SHARE * (odds[row] - close_odds)
        kept = distinct(transforms, odds)
        return take(Detections(transforms, sigmoid(odds)), kept[odds[kept] >= _log_odds(threshold)])

    def boxes_to_scan(self, pyramid: Pyramid, threads: int = 1) -> list[Box]:
        if pyramid.image.size < _LEAST_GATED:
            return [Box(*level[:4]) for level in pyramid.levels]
        if self.gate is None:
            return cover(np.ones([side // GRID for side in pyramid.image.shape], bool))
        return cover(passing_cells(pyramid.image, self.gate, threads))

    def verify(self, picture: Picture, transform: Similarity) -> tuple[Similarity, float]:
        """A place's transform and log odds, as the best of a close crop's middle four cells has them.

        Each crop has a call of its own. In a batch the network would see its neighbours, and judge worse.
        """
        (crop,) = standardise(picture.crop(transform, _CLOSE_SIDE, _CLOSE_FACE)[None])
        cells = self.network(crop)["cells"]
        middle = slice(len(cells) // 2 - 1, len(cells) // 2 + 1)
        four = cells[middle, middle].reshape(4, -1).tolist()
        best = four.index(max(four))
        row, column = divmod(best, 2)
        turn, centre = _decode(four[best], column - 1, row - 1)
        return transform.after(Similarity(turn / _CLOSE_FACE, centre / _CLOSE_FACE)), four[best][0]

    def _propose(
        self, picture: Picture, min_face: float, least_odds: float, threads: int
    ) -> tuple[Transforms, Floats]:
        """The places at which the network's log odds peak, and those log odds."""
        width, height = (round(side * SMALLEST / min_face) for side in (picture.width, picture.height))
        transforms, odds = [], []
        if min(width, height) >= STRIDE:
            # A face may be larger than the picture, so the last level is smaller than its faces.
            pyramid = Pyramid(picture, width, height, last_side=1.5 * SMALLEST)
            for strip in pack(pyramid.image, self.boxes_to_scan(pyramid, threads)):
                cells = self.network(strip.pixels, threads)["cells"]
                for peak, place in _peaks(cells, strip, least_odds):
                    if transform := pyramid.locate(*place):
                        transforms.append(transform)
                        odds.append(peak)
        return stack(transforms), np.array(odds, np.float32)


def _peaks(cells: Floats, strip: Strip, least_odds: float) -> Iterator[tuple[float, Similarity]]:
    """The log odds of each peak among a strip's cells, and its place in the pyramid's image."""
    odds = np.ascontiguousarray(cells[..., 0])
    highest_nearby = cv2.dilate(odds, None)  # type: ignore[call-overload]
    rows, columns = np.nonzero(odds >= np.maximum(highest_nearby, least_odds))
    for row, column, cell in zip(rows.tolist(), columns.tolist(), cells[rows, columns].tolist(), strict=True):
        patch = bisect(strip.lefts, STRIDE * column) - 1
        box = strip.boxes[patch]
        if STRIDE * row < box.height:
            turn, centre = _decode(cell, column, row)
            yield cell[0], Similarity(turn, centre + complex(box.left - strip.lefts[patch], box.top))


def _decode(cell: list[float], column: int, row: int) -> Similarity:
    """The face that a cell sees, counted from the corner of the cell at 0, 0."""
    _, dx, dy, log_size, cos, sin = cell[:6]
    turn = cmath.rect(USUAL * math.exp(log_size), math.atan2(sin, cos))
    return Similarity(turn, STRIDE * complex(column + 0.5 + dx, row + 0.5 + dy))


def _log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))
