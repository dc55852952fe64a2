"""When and where to search a video for new faces."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels
from facefit.detection.detector import SMALLEST
from facefit.geometry.transforms import Transforms
from facefit.picture import Picture
from facefit.tracking.search.areas import Search
from facefit.tracking.search.change import changed_pixels, least_change

_INTERVAL = 0.25  # Each octave is looked over this often, in seconds.
# A place is searched when its urgency reaches 1. If all of a face's square there has changed, that takes:
_MOVED_WAIT = 8.0  # seconds since its last search, if small movements explain the change;
_NEW_WAIT = 0.025  # seconds, if they explain none of it.
_SIZEABLE = 0.25  # For an eager search, this share of a face's square must change, in any way.
# In the pixels that the detector sees:
_QUICK_SEARCH = 168**2  # the whole picture, in the octave of the largest faces;
_LARGEST_SEARCH = 300**2  # any search. The rest of a large change waits for the next turn.
_COARSENESS = 1.3  # A repeated search shrinks the picture further. It misses faces that are small and hard.
_CELLS = 4  # Changes are measured in cells, this many to the side of a face.
_NEIGHBOURS = np.ones((5, 5), np.uint8)  # What a small movement can bring to a cell.
_FACE_AND_MARGIN = np.ones((_CELLS + 2, _CELLS + 2), np.uint8)


class SearchSchedule:
    """After a picture has been searched whole, each octave of face sizes is searched where it changes.

    The octaves go up until one quick search takes in the whole picture. Their turns are staggered.
    """

    def __init__(self, picture: Picture, time: float, min_face: float) -> None:
        sizes = [min_face]
        if Search.whole(picture, min_face).cost > _QUICK_SEARCH:
            sizes[0] *= _COARSENESS
        while Search.whole(picture, sizes[0]).cost > _QUICK_SEARCH:
            sizes.insert(0, 2 * sizes[0])
        self._octaves = [
            _Octave(picture, time, size, time + (1 + n / len(sizes)) * _INTERVAL)
            for n, size in enumerate(sizes)
        ]
        self.next_turn = time + _INTERVAL

    def due(
        self,
        picture: Picture,
        time: float,
        known: Transforms,
        vanished: Sequence[float] = (),
        smallest: float = 0.0,
    ) -> list[Search]:
        """The searches to make now.

        known: the faces that are followed, whose own changes do not count.
        vanished: the sizes of faces that have just been lost, and may have jumped anywhere.
        smallest: no smaller face is wanted.
        """
        eager = [self._octave_of(size) for size in vanished]
        if not len(known):  # With no face to follow, there is time to look for large ones in every frame.
            eager.append(self._octaves[0])
        wanted = self._octaves[: self._octaves.index(self._octave_of(smallest)) + 1]
        searches = []
        for octave in wanted:
            if octave in eager or time >= octave.next_turn:
                searches += octave.take_turn(picture, time, known, octave in eager)
        self.next_turn = min(octave.next_turn for octave in wanted)
        return [search._replace(min_face=max(search.min_face, smallest)) for search in searches]

    def _octave_of(self, size: float) -> _Octave:
        return next((octave for octave in self._octaves if octave.min_face <= size), self._octaves[-1])


class _Octave:
    """What each cell of the picture showed when it was last searched for faces of one size, and when."""

    def __init__(self, picture: Picture, time: float, min_face: float, next_turn: float) -> None:
        self.min_face = min_face
        self.next_turn = next_turn
        self._grid = [math.ceil(side * _CELLS / min_face) for side in (picture.width, picture.height)]
        self._cell = picture.width / self._grid[0], picture.height / self._grid[1]
        self._seen = picture.resize(*self._grid)
        self._seen_at = np.full(self._seen.shape, time)

    def take_turn(self, picture: Picture, time: float, known: Transforms, eager: bool) -> list[Search]:
        """A search around the most urgent place, if that is due. eager: any sizeable change is."""
        self.next_turn = time + _INTERVAL
        cells = picture.resize(*self._grid)
        changed, new = self._changed_shares(cells, known)
        if eager:
            urgency = (changed / _SIZEABLE) ** 2
        else:
            urgency = changed**2 * (1 / _MOVED_WAIT + new**2 / _NEW_WAIT) * (time - self._seen_at)
        _, highest, _, peak = cv2.minMaxLoc(urgency)
        if highest < 1:
            return []
        # What is half due comes along, which is cheaper than a search of its own.
        wanted = cv2.dilate((urgency >= 0.5).view(np.uint8), _FACE_AND_MARGIN, anchor=(_CELLS // 2,) * 2)
        box = cv2.boundingRect(wanted) if eager else cv2.floodFill(wanted, None, peak, (2,))[3]
        left, top, right, bottom = _most_urgent(urgency, box, int(_LARGEST_SEARCH * (_CELLS / SMALLEST) ** 2))
        searched = _inner(top, bottom, self._grid[1]), _inner(left, right, self._grid[0])
        self._seen[searched] = cells[searched]
        self._seen_at[searched] = time
        across, down = self._cell
        corners = left * across, top * down, right * across, bottom * down
        return [Search._make([*map(round, corners), self.min_face])]

    def _changed_shares(self, cells: Pixels, known: Transforms) -> tuple[Floats, Floats]:
        """Of a face's square around each cell: the share that has changed, and the share that is new.

        A cell is new if no cell near it showed the same when it was last searched.
        """
        seen, least = self._seen, least_change(self._seen)
        explained = cv2.min(cv2.max(cells, cv2.erode(seen, _NEIGHBOURS)), cv2.dilate(seen, _NEIGHBOURS))
        changed, new = changed_pixels(seen, cells, least), changed_pixels(explained, cells, least)
        for turn, shift in known.tolist():
            centre = int(shift.real / self._cell[0]), int(shift.imag / self._cell[1])
            for mask in (changed, new):
                cv2.circle(mask, centre, int(abs(turn) / math.sqrt(2) / self._cell[0]), (0,), cv2.FILLED)
        return _share_of_square(changed), _share_of_square(new)


def _share_of_square(mask: Pixels) -> Any:
    return cv2.boxFilter(mask, cv2.CV_32F, (_CELLS, _CELLS), borderType=cv2.BORDER_CONSTANT)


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
