"""The face detector: one small network scans a pyramid of octaves, and then verifies what it doubts."""

import math
from bisect import bisect, insort
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

import cv2
import numpy as np

from facefit.arrays import probability
from facefit.descriptors.learned import standardise
from facefit.gate import narrow
from facefit.geometry.similarity import Similarity
from facefit.network import Network
from facefit.picture import Picture
from facefit.pyramid import Window, pyramid

STRIDE = 8  # Pixels from one of the network's cells to the next.
SMALLEST = 24.0  # The first level of the pyramid shows `min_face` at this size.
USUAL = 26.0  # The size that the network's sizes are relative to.

# A proposal under this score is verified: upright, on a crop of this side, with the face at this size.
_SURE, _CLOSE_SIDE, _CLOSE_FACE = 0.85, 64, 32.0
_LENIENCE = 0.4  # A proposal needs this share of the score that a face does.
_SCAN_SHARE = 0.35  # Of a verified place's log odds.
# One face's frames lie within this share of the larger's size, and differ in size by less than this factor.
_NEAR, _UNLIKE = 0.42, 3


class Detection(NamedTuple):
    """A likely face, with its roll in `frame`."""

    frame: Similarity
    confidence: float


class Located(Protocol):
    @property
    def frame(self) -> Similarity: ...
    @property
    def confidence(self) -> float: ...


Found = TypeVar("Found", bound=Located)


@dataclass(frozen=True, eq=False)
class Detector:
    """network: gives for each cell a face's log odds, its offset, log size, and roll's cosine and sine.

    gate: spares the network most of a picture. Without one, all of it is scanned.
    """

    network: Network
    gate: Network | None = None

    def __call__(
        self, picture: Picture, min_face: float, threshold: float, threads: int = 1
    ) -> list[Detection]:
        """The faces of about `min_face` pixels and more, at any roll, the surest first."""
        windows = self.windows(picture, min_face, threads)
        proposals = distinct(list(self._scan(windows, _LENIENCE * threshold, threads)))
        found = (place if place.confidence >= _SURE else self._verify(picture, place) for place in proposals)
        return distinct([place for place in found if place.confidence >= threshold])

    def windows(self, picture: Picture, min_face: float, threads: int = 1) -> list[Window]:
        """What there is to scan."""
        width, height = (round(side * SMALLEST / min_face) for side in (picture.width, picture.height))
        if min(width, height) < STRIDE:
            return []
        # A face may be larger than the picture, so the last level is smaller than its faces.
        tiles = list(pyramid(picture, width, height, last_side=1.5 * SMALLEST))
        return list(narrow(tiles, self.gate, self.network, threads)) if self.gate else tiles

    def _scan(self, windows: Sequence[Window], threshold: float, threads: int) -> Iterator[Detection]:
        """The peaks of each window's scores."""
        least_odds = _log_odds(threshold)
        for window in windows:
            cells = self.network(np.ascontiguousarray(window.pixels), threads)["cells"]
            odds = np.ascontiguousarray(cells[..., 0])
            peaks = odds >= np.maximum(cv2.dilate(odds, None), least_odds)  # type: ignore[call-overload]
            for row, column in zip(*(indices.tolist() for indices in peaks.nonzero()), strict=True):
                (turn, centre), confidence = _decode(cells[row, column].tolist(), column, row)
                yield Detection(Similarity(turn * window.x_step, window.locate(centre)), confidence)

    def _verify(self, picture: Picture, place: Detection) -> Detection:
        """The place as the best of a close crop's middle four cells has it."""
        cells = self.network(standardise(picture.crop(place.frame, _CLOSE_SIDE, _CLOSE_FACE)))["cells"]
        half = len(cells) // 2
        cell, row, column = max(
            (cells[half + row, half + column].tolist(), row, column) for row in (-1, 0) for column in (-1, 0)
        )
        frame = _decode(cell, column, row).frame
        odds = cell[0] + _SCAN_SHARE * (_log_odds(place.confidence) - cell[0])
        return Detection(place.frame.after(Similarity(1 / _CLOSE_FACE, 0)).after(frame), probability(odds))


def same_face(one: Similarity, other: Similarity) -> bool:
    """Whether two frames overlap too much to be two faces."""
    apart, size, other_size = abs(one.shift - other.shift), abs(one.turn), abs(other.turn)
    return (apart < _NEAR * size or apart < _NEAR * other_size) and 1 / _UNLIKE < size / other_size < _UNLIKE


def distinct[Found: Located](found: Sequence[Found]) -> list[Found]:
    """The surest of each group that lies on the same face, the surest first."""
    kept: list[Found] = []
    by_x: list[tuple[float, int]] = []  # In a crowd, only faces in nearby columns need comparing.
    for candidate in sorted(found, key=lambda face: -face.confidence):
        x, reach = candidate.frame.shift.real, _NEAR * _UNLIKE * candidate.frame.size
        near = by_x[bisect(by_x, (x - reach,)) : bisect(by_x, (x + reach,))]
        if not any(same_face(candidate.frame, kept[index].frame) for _, index in near):
            insort(by_x, (x, len(kept)))
            kept.append(candidate)
    return kept


def _decode(cell: list[float], column: int, row: int) -> Detection:
    odds, dx, dy, log_size, cos, sin = cell[:6]
    roll = math.atan2(sin, cos)
    turn = USUAL * math.exp(log_size) * complex(math.cos(roll), math.sin(roll))
    centre = STRIDE * complex(column + 0.5 + dx, row + 0.5 + dy)
    return Detection(Similarity(turn, centre), probability(odds))


def _log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))
