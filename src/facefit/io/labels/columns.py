"""Which of a table's columns hold the landmarks, their visibility and the face's box."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from typing import NamedTuple

from facefit.errors import FacefitError
from facefit.io.labels.label import check_count

_NUMBERED = re.compile(r"[xy](_?)([0-9]{1,9})")
_NAMED = re.compile(r"(.+[_.])x")
_VISIBLE, _HIDDEN = ("visibility", "visible", "vis", "v"), ("occluded", "occlusion", "occ", "hidden")
_CORNERS = ("box_x0", "box_y0", "box_x1", "box_y1")
_FACE_BOX = re.compile(r"((face|head|b?box|rect|roi)[_.]?){0,3}(cent(er|re)[_.]?)?x")
_CENTRE = re.compile(r"cent(er|re)[_.]?$")
# Things that have an x and a y but are not landmarks, by the rest of their names without separators.
_NOT_LANDMARK = re.compile(
    r"((face)?b?box|gaze).*|(face)?(rect|roi)(min|max)?|face(min|max|topleft|bottomright)"
    r"|(head|face|image)?(pose|rotation|translation|size|scale)"
)


class Columns(NamedTuple):
    """Names, in lower case.

    coordinates: x, then y, for each point.
    flags: each point's visibility, or its occlusion if `inverted`; the table may lack some or all.
    box: x0, y0, x1, y1; or x, y, width, height, where x, y lies `anchor` of the way across it; or empty.
    """

    coordinates: list[str]
    flags: list[str]
    inverted: bool
    box: Sequence[str]
    anchor: float | None


def find_columns(names: Sequence[str]) -> Columns:
    points, known = landmark_names(names), set(names)
    check_count(len(points))
    numbers = [int(suffix.lstrip("_")) for _, suffix in points if suffix]
    if numbers and numbers[-1] - numbers[0] != len(numbers) - 1:
        raise FacefitError(f"the header skips a point between x{points[0][1]} and x{points[-1][1]}")
    coordinates = [axis.join(point) for point in points for axis in "xy"]
    spellings = {word: [word.join(point) for point in points] for word in _VISIBLE + _HIDDEN}
    # A lone V1 is what R calls a column without a name.
    word = next((word for word, flags in spellings.items() if len(known & set(flags)) > (word == "v")), "")
    return Columns(coordinates, spellings.get(word, []), word in _HIDDEN, *_box(names))


def landmark_names(names: Sequence[str]) -> list[tuple[str, str]]:
    """The text before and after each point's x: x_0, x_1... by number, or nose_x, chin_x... in order."""
    numbered = {(int(match[2]), match[1], match[2]) for match in map(_NUMBERED.fullmatch, names) if match}
    if len({number for number, _, _ in numbered}) < len(numbered):  # A box's x0 beside a point's x_0.
        counts = Counter(separator for _, separator, _ in numbered)
        usual = max(counts, key=lambda separator: (counts[separator], separator))
        numbered = {point for point in numbered if point[1] == usual}
    if len(numbered) > 2 or "x_0" in names:  # x0, y0, x1, y1 alone are a box.
        return [("", separator + digits) for _, separator, digits in sorted(numbered)]
    known = set(names)
    return [
        (match[1], "") for match in map(_NAMED.fullmatch, names) if match and _is_landmark(match[1], known)
    ]


def _is_landmark(stem: str, names: Set[str]) -> bool:
    word = re.sub(r"[_.]", "", stem)
    if word == "face" and (_sides("", names) or f"{stem}size" in names or f"{stem}x2" in names):
        return False
    return not _NOT_LANDMARK.fullmatch(word) and not _sides(stem, names)


def _sides(stem: str, names: Set[str]) -> tuple[str, ...]:
    """The width and height that go with face_x or face_centre_x; empty if there are none."""
    stem = _CENTRE.sub("", stem)
    pairs = (f"{stem}width", f"{stem}height"), (f"{stem}w", f"{stem}h")
    return next((pair for pair in pairs if names >= set(pair)), ())


def _box(names: Sequence[str]) -> tuple[Sequence[str], float | None]:
    known = set(names)
    if known.issuperset(_CORNERS):
        return _CORNERS, None
    for stem in (name[:-1] for name in names if _FACE_BOX.fullmatch(name)):
        if f"{stem}y" in known and (sides := _sides(stem, known)):
            return (f"{stem}x", f"{stem}y", *sides), 0.5 if _CENTRE.search(stem) else 0
    return (), None
