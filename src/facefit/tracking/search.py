"""When and where to search a video for faces."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from facefit.arrays import Pixels
from facefit.detector import SMALLEST, STRIDE
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.settings import Settings

_CELLS = round(
    SMALLEST / STRIDE
)  # Change is measured in the detector's cells: this many to the smallest face.
TURNS = 4  # In the longest wait: so many searches, of which all but one are quick, and sightings kept.


class Search(NamedTuple):
    """Look for faces from `min_face` up in a box of the picture. routine: the search may be coarse."""

    left: int
    top: int
    right: int
    bottom: int
    min_face: float
    routine: bool = False

    @classmethod
    def whole(cls, picture: Picture, min_face: float) -> "Search":
        return cls(0, 0, picture.width, picture.height, min_face)

    @property
    def cost(self) -> float:
        """The pixels that the detector sees."""
        return (self.right - self.left) * (self.bottom - self.top) * (SMALLEST / self.min_face) ** 2


class SearchSchedule:
    """Two searches take turns, and neither is made if nothing has changed.

    One is for faces of any size, where pixels have changed since it was last made. The other is quick: it
    takes in the whole picture, for faces that are large enough. A small change does not wait for its turn.
    """

    def __init__(self, min_face: float, settings: Settings) -> None:
        self._min_face, self._settings = min_face, settings
        self._seen: Pixels | None = None
        self._searched = self._searched_fully = 0.0

    def restart(self) -> None:
        """Have all of the next picture searched, at once and thoroughly."""
        self._seen = None

    def due(self, picture: Picture, time: float, known: Sequence[Similarity]) -> list[Search]:
        """The searches to make now. known: the faces that are followed, whose own changes do not count."""
        if self._seen is None:
            self._seen, self._searched, self._searched_fully = self._cells(picture), time, time
            return [Search.whole(picture, self._min_face)]
        # Rounded, or a frame that comes exactly on time might be taken for early.
        waited, wait = round(time - self._searched, 6), self._settings.longest_wait
        if round(time - self._searched_fully, 6) >= wait:
            self._searched = self._searched_fully = time
        elif waited >= wait / TURNS:
            self._searched = time
        elif known:  # With no face to follow, there is time for a quick search in every frame.
            return []
        return self._choose(picture, self._seen, known, quick_turn=self._searched_fully < time)

    def around(self, picture: Picture, lost: Sequence[tuple[Similarity, bool]]) -> list[Search]:
        """A quick search around each lost face. lost: its frame, and whether to look twice as far."""
        searches = []
        for frame, further in lost:
            x0, y0, x1, y1 = Similarity(
                (4 if further else 2) * reach(frame, self._settings), frame.shift
            ).box()
            box = max(int(x0), 0), max(int(y0), 0), min(int(x1), picture.width), min(int(y1), picture.height)
            if box[0] < box[2] and box[1] < box[3]:
                searches.append(Search(*box, max(frame.size, self._min_face)))
        return _merged(searches)

    def _cells(self, picture: Picture) -> Pixels:
        return picture.resize(
            *(math.ceil(side * _CELLS / self._min_face) for side in (picture.width, picture.height))
        )

    def _choose(
        self, picture: Picture, seen: Pixels, known: Sequence[Similarity], quick_turn: bool
    ) -> list[Search]:
        """`seen` is brought up to date wherever faces of every size are sought."""
        cells, whole = self._cells(picture), Search.whole(picture, self._min_face)
        across, down = picture.width / cells.shape[1], picture.height / cells.shape[0]
        faces = [Similarity(1 / across, 0).after(frame) for frame in known]
        if not (boxes := _changed_boxes(seen, cells, faces, self._settings.least_change)):
            return []
        if (shrinkage := math.sqrt(whole.cost) / self._settings.quick_search) <= 1:
            seen[:] = cells
            return [whole]
        quick = [whole._replace(min_face=shrinkage * self._min_face)] if quick_turn else []
        corners = np.multiply(boxes, (across, down, across, down)).round().astype(int).tolist()
        parts = _merged(
            [Search(left, top, right, bottom, self._min_face) for left, top, right, bottom in corners]
        )
        dear = sum(part.cost for part in parts) > self._settings.quick_search**2
        if dear and quick_turn:
            return quick
        for left, top, right, bottom in boxes:
            seen[top:bottom, left:right] = cells[top:bottom, left:right]
        return [part._replace(routine=dear) for part in parts] + quick


def changes(before: Pixels, now: Pixels, least: float) -> Any:
    """1 where a pixel has changed by more than `least` grey levels. Less will do in a dim picture."""
    least = min(least, cv2.meanStdDev(before)[1].item() / 4)
    return cv2.threshold(cv2.absdiff(before, now), least, 1, cv2.THRESH_BINARY)[1]


def _changed_boxes(
    before: Pixels, now: Pixels, faces: list[Similarity], least: float
) -> list[tuple[int, ...]]:
    """The boxes around what has changed, other than `faces`, with a small face's width of margin."""
    changed = changes(before, now, least)
    for turn, centre in faces:
        radius = int(abs(turn) / math.sqrt(2))
        cv2.circle(changed, (round(centre.real), round(centre.imag)), radius, (0,), cv2.FILLED)
    # A face changes a patch of cells. Noise, and the sway of an outline, change specks and lines.
    changed = cv2.erode(changed, np.ones((2, 2), np.uint8))
    changed = cv2.dilate(changed, np.ones((2 * _CELLS + 2,) * 2, np.uint8), anchor=(_CELLS, _CELLS))
    outlines = cv2.findContours(changed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [(x, y, x + width, y + height) for x, y, width, height in map(cv2.boundingRect, outlines)]


def reach(frame: Similarity, settings: Settings) -> float:
    """How far a quick search around a face goes, in pixels."""
    return frame.size * settings.quick_search / SMALLEST / 2


def _merged(searches: list[Search]) -> list[Search]:
    """One search for them all, if that is no dearer."""
    if len(searches) < 2:
        return searches
    lefts, tops, rights, bottoms, sizes, _ = zip(*searches, strict=True)
    union = Search(min(lefts), min(tops), max(rights), max(bottoms), min(sizes))
    return [union] if union.cost <= sum(search.cost for search in searches) else searches
