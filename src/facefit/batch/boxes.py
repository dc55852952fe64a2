"""Files of face boxes: CSV with source, x0, y0, x1, y1."""

import math
import os
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from facefit.aligner import check_boxes
from facefit.errors import FacefitError
from facefit.io.delimited import Row, Table

Boxes = tuple[tuple[float, ...], ...]

# The second spelling is that of facefit's own tables.
_CORNERS = (("x0", "y0", "x1", "y1"), ("box_x0", "box_y0", "box_x1", "box_y1"))


class _Entry(NamedTuple):
    """The rows for one photo. `origin` is the first of them."""

    photo: Path
    origin: str
    boxes: list[tuple[float, ...]]


def boxes_for(
    photos: Sequence[Path],
    path: Path,
    report: Callable[[str], None] | None = None,
    note: Callable[[str], None] | None = None,
) -> list[Boxes]:
    """Each photo's boxes, in the file's order. The file may also list photos that are not among these.

    report: is told of a row that seems misspelt. Without it, such a row is an error.
    note: is told of a row for a missing photo, if all of these photos have rows.
    """
    key = _photo_keys(photos)
    entries = _read(path, key)
    if not entries:
        raise FacefitError(f"{path}: it has a header, but no rows")
    wanted = set(keys := [key(photo) for photo in photos])
    matches = [entries.get(name) for name in keys]
    others = (entry for name, entry in entries.items() if name not in wanted)
    lost = next((entry for entry in others if not os.path.lexists(entry.photo)), None)
    cause = f"{lost.origin}: {lost.photo} does not exist" if lost else f"{path}: it lists no input"
    if not any(matches):
        raise FacefitError(f"{cause}, so no photo has a box; sources are relative to the box file's folder")
    if lost and None in matches:  # A photo without a row has no face, unless its row is just misspelt.
        problem = f"{cause}, and {photos[matches.index(None)]} has no box"
        if not report:
            raise FacefitError(problem)
        report(problem)
    elif lost and note:
        note(f"{cause}; such rows are passed over")
    return [tuple(entry.boxes) if entry else () for entry in matches]


def _read(path: Path, key: Callable[[Path], str]) -> dict[str, _Entry]:
    table = Table(
        path, lambda names: "source" in names and bool(_corners(names)), "source, x0, y0, x1 and y1"
    )
    corners, entries = _corners(table.names), dict[str, _Entry]()
    for row in table:
        photo = row.file("source")
        entry = entries.setdefault(key(photo), _Entry(photo, row.origin, []))
        if box := _box(row, corners):
            entry.boxes.append(box)
    return entries


def _corners(names: Sequence[str]) -> Sequence[str]:
    return next((corners for corners in _CORNERS if set(corners) <= set(names)), ())


def _box(row: Row, corners: Sequence[str]) -> tuple[float, ...] | None:
    """None if all four cells are empty, as they are for a photo with no face."""
    box = tuple(map(row.number, corners))
    empty = [name for name, value in zip(corners, box, strict=True) if math.isnan(value)]
    if len(empty) == len(corners):
        return None
    try:
        if empty:
            raise FacefitError(f"{empty[0]} has no value")
        check_boxes(box)
    except FacefitError as error:
        raise FacefitError(f"{row.origin}: {error}") from error
    return box


def _photo_keys(photos: Sequence[Path]) -> Callable[[Path], str]:
    """A function that gives one key for all ways to write a photo's path.

    macOS splits accents off, and there, as on memory cards, a.jpg is also the name of a.JPG.
    """
    real = cache(os.path.realpath)

    def spelling(path: Path) -> str:
        return unicodedata.normalize("NFC", os.path.normcase(f"{real(path.parent)}/{path.name}"))

    def key(path: Path) -> str:
        if (name := spelling(path)) not in exact and (other := folded.get(name.casefold())):
            with suppress(OSError):
                return other if path.samefile(exact[other]) else name
        return name

    exact = {spelling(photo): photo for photo in photos}
    folded = {name.casefold(): name for name in exact}
    return key
