"""When and where to search a video for faces."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels
from facefit.detector import SMALLEST
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.settings import Settings

TURNS = 4  # In the longest wait: so many looks for changes, and sightings kept.
REACH = (
    2.5  # A face that was lost in this frame is sought this many of its sizes away, and later half as far.
)
_CELLS = 4  # Changes are measured in cells, this many to the side of a face.
_COARSENESS = 1.3  # A repeated search shrinks the picture further. It misses faces that are small and hard.
_NEIGHBOURS, _FACE_AND_MARGIN = (np.ones((side, side), np.uint8) for side in (3, _CELLS + 2))


class Search(NamedTuple):
    """Look for faces from `min_face` up in a box of the picture."""

    left: int
    top: int
    right: int
    bottom: int
    min_face: float

    @classmethod
    def whole(cls, picture: Picture, min_face: float) -> Search:
        return cls(0, 0, picture.width, picture.height, min_face)

    @property
    def cost(self) -> float:
        """The pixels of the detector's first level."""
        return (self.right - self.left) * (self.bottom - self.top) * (SMALLEST / self.min_face) ** 2


class SearchSchedule:
    """After a picture has been searched whole, each octave of face sizes is searched where it changes.

    The octaves go up until one search takes in the whole picture. Their turns are staggered.
    """

    def __init__(self, picture: Picture, time: float, min_face: float, settings: Settings) -> None:
        window, sizes = settings.quick_search**2, [min_face]
        if Search.whole(picture, min_face).cost > window:
            sizes[0] *= _COARSENESS
        while Search.whole(picture, sizes[0]).cost > window:
            sizes.insert(0, 2 * sizes[0])
        stagger = settings.longest_wait / TURNS / len(sizes)
        self._octaves = [
            _Octave(picture, time, size, time + (len(sizes) + n) * stagger, settings)
            for n, size in enumerate(sizes)
        ]

    def due(
        self, picture: Picture, time: float, known: Sequence[Similarity], vanished: Sequence[float] = ()
    ) -> list[Search]:
        """The searches to make now. known: the faces that are followed, whose own changes do not count.

        vanished: the sizes of faces that have just been lost, and may have jumped anywhere.
        """
        # With no face to follow, there is time to look for large ones in every frame.
        eager = [self._octave_of(size) for size in vanished] + ([] if known else self._octaves[:1])
        octaves = [octave for octave in self._octaves if octave in eager or time >= octave.next_turn]
        return [
            search for octave in octaves if (search := octave.choose(picture, time, known, octave in eager))
        ]

    def _octave_of(self, size: float) -> _Octave:
        return next((octave for octave in self._octaves if octave.min_face <= size), self._octaves[-1])


class _Octave:
    """What each cell of the picture showed when it was last searched for faces of one size, and when."""

    def __init__(
        self, picture: Picture, time: float, min_face: float, next_turn: float, settings: Settings
    ) -> None:
        self.min_face, self.next_turn, self._settings = min_face, next_turn, settings
        self._grid = [math.ceil(side * _CELLS / min_face) for side in (picture.width, picture.height)]
        self._cell = picture.width / self._grid[0], picture.height / self._grid[1]
        self._seen = picture.resize(*self._grid)
        self._seen_at = np.full(self._seen.shape, time)
        # One search's cells: enough to cover a large picture in two waits, within bounds.
        least = (settings.quick_search * _CELLS / SMALLEST) ** 2
        self._most = int(min(max(self._seen.size / (2 * TURNS), least), TURNS * least))

    def choose(
        self, picture: Picture, time: float, known: Sequence[Similarity], eager: bool
    ) -> Search | None:
        """A search around the most urgent place, if that is due. eager: any sizeable change is."""
        wait, cells = self._settings.longest_wait, picture.resize(*self._grid)
        self.next_turn = time + wait / TURNS
        # A change of a whole square is due after `TURNS` waits, and if it is novel, after one turn.
        urgency = self._news(cells, known) * (_CELLS**2 if eager else (time - self._seen_at) / (TURNS * wait))
        _, highest, _, peak = cv2.minMaxLoc(urgency)
        if highest < 1:
            return None
        # What is half due comes along, which is cheaper than a search of its own.
        wanted = cv2.dilate((urgency >= 0.5).view(np.uint8), _FACE_AND_MARGIN, anchor=(_CELLS // 2,) * 2)
        box = cv2.boundingRect(wanted) if eager else cv2.floodFill(wanted, None, peak, (2,))[3]
        left, top, right, bottom = _most_urgent(urgency, box, self._most)
        searched = _inner(top, bottom, self._grid[1]), _inner(left, right, self._grid[0])
        self._seen[searched], self._seen_at[searched] = cells[searched], time
        across, down = self._cell
        corners = left * across, top * down, right * across, bottom * down
        return Search._make([*map(round, corners), self.min_face])

    def _news(self, cells: Pixels, known: Sequence[Similarity]) -> Floats:
        """For a face's square around each cell: 1 if all of it has changed, and far less if only part has.

        Each novel cell adds as much again. A cell is novel if no sway, by up to a cell, explains it.
        """
        seen, least = self._seen, least_change(self._seen, self._settings)
        explained = cv2.min(cv2.max(cells, cv2.erode(seen, _NEIGHBOURS)), cv2.dilate(seen, _NEIGHBOURS))
        masks = changes(seen, cells, least), changes(explained, cells, least)
        for frame in known:
            centre = int(frame.shift.real / self._cell[0]), int(frame.shift.imag / self._cell[1])
            for mask in masks:
                cv2.circle(mask, centre, int(frame.size / math.sqrt(2) / self._cell[0]), (0,), cv2.FILLED)
        changed, novel = (
            cv2.boxFilter(mask, -1, (_CELLS, _CELLS), normalize=False, borderType=cv2.BORDER_CONSTANT)
            for mask in masks
        )
        return (changed / np.float32(_CELLS**2)) ** 2 * (novel + 1)


def around(picture: Picture, lost: Sequence[tuple[Similarity, bool]], min_face: float) -> list[Search]:
    """A search around each lost face, for one of its size. lost: its frame; whether it may have jumped."""
    searches = []
    for frame, jumped in lost:
        x0, y0, x1, y1 = Similarity((2 if jumped else 1) * REACH * frame.size, frame.shift).box()
        box = max(int(x0), 0), max(int(y0), 0), min(int(x1), picture.width), min(int(y1), picture.height)
        if box[0] < box[2] and box[1] < box[3]:
            searches.append(Search(*box, max(frame.size, min_face)))
    return _merged(searches)


def least_change(grey: Pixels, settings: Settings) -> float:
    """The grey levels by which a pixel must change. Less will do in a dim picture."""
    return min(settings.least_change, float(cv2.meanStdDev(grey)[1].item()) / 4)


def changes(before: Any, now: Pixels, least: float) -> Any:
    """1 where a pixel has changed by more than `least`."""
    return cv2.threshold(cv2.absdiff(before, now), least, 1, cv2.THRESH_BINARY)[1]


def _most_urgent(urgency: Floats, box: Sequence[int], area: int) -> tuple[int, int, int, int]:
    """The corners of a box's most urgent part of up to this area. box: left, top, width and height."""
    left, top, width, height = box
    rows = min(height, max(math.isqrt(area), area // width))
    columns = min(width, area // rows)
    sums = cv2.blur(urgency[top : top + height, left : left + width], (columns, rows), anchor=(0, 0))
    x, y = cv2.minMaxLoc(sums[: height - rows + 1, : width - columns + 1])[3]
    return left + x, top + y, left + x + columns, top + y + rows


def _inner(start: int, stop: int, length: int) -> slice:
    """Less half a face at each end that is not the picture's, where one may have been cut off."""
    return slice(start + _CELLS // 2 * (start > 0), stop - _CELLS // 2 * (stop < length))


def _merged(searches: list[Search]) -> list[Search]:
    """One search for them all, if that is no dearer."""
    if len(searches) < 2:
        return searches
    lefts, tops, rights, bottoms, sizes = zip(*searches, strict=True)
    union = Search(min(lefts), min(tops), max(rights), max(bottoms), min(sizes))
    return [union] if union.cost <= sum(search.cost for search in searches) else searches
