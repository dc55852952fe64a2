"""The parts of a frame that are searched for faces."""

from typing import NamedTuple

from facefit.detection.detector import SMALLEST
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture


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

    @classmethod
    def around(cls, picture: Picture, face: Similarity, reach: float) -> Search:
        """For a face of this size, within `reach` of its sizes from its centre. The box may be empty."""
        x0, y0, x1, y1 = Similarity(2 * reach * face.size, face.shift).box()
        left, right = (min(max(int(x), 0), picture.width) for x in (x0, x1))
        top, bottom = (min(max(int(y), 0), picture.height) for y in (y0, y1))
        return cls(left, top, right, bottom, face.size)

    @property
    def cost(self) -> float:
        """The pixels of the detector's first level."""
        return (self.right - self.left) * (self.bottom - self.top) * (SMALLEST / self.min_face) ** 2


def merged(searches: list[Search]) -> list[Search]:
    """One search for them all, if that costs no more."""
    if len(searches) < 2:
        return searches
    lefts, tops, rights, bottoms, sizes = zip(*searches, strict=True)
    union = Search(min(lefts), min(tops), max(rights), max(bottoms), min(sizes))
    return [union] if union.cost <= sum(search.cost for search in searches) else searches
