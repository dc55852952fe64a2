"""Points in CSV, a row for each face: facefit's own output, OpenFace's, or a table typed by hand."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from facefit.errors import FacefitError
from facefit.io.labels.label import Label, NotLabels, Problems, check_count, make_label, without_markers
from facefit.io.labels.sources import Sources, is_clip
from facefit.io.tables.delimited import NoHeader, Row, Table

_SOURCE_NAMES = ("source", "file", "filename", "file_name", "image", "image_name", "path")
_BOX = ("box_x0", "box_y0", "box_x1", "box_y1")
_NUMBERED = re.compile(r"[xy][_ ]?([0-9]{1,9})")
_NAMED = re.compile(r"(.+[_. ])x")


def read_table(path: Path, sources: Sources, problems: Problems) -> list[Label]:
    try:
        table = Table(path, lambda names: len(_x_columns(names)) > 1, "x_0, y_0, x_1, y_1 and so on")
    except NoHeader as error:
        raise NotLabels(str(error)) from error
    reader = _RowReader(table, sources)
    labels = []
    for row in table:
        with problems.at(row.origin):
            if label := reader(row):
                labels.append(label)
    return labels


def _x_columns(names: Sequence[str]) -> list[str]:
    """Each point's x column: x_0, x_1... by number, or else nose_x, chin_x... as they come."""
    numbered = {int(match[1]): f"x{name[1:]}" for name in names if (match := _NUMBERED.fullmatch(name))}
    if len(numbered) > 2 or "x_0" in names:  # x0, y0, x1, y1 alone are a box.
        return [numbered[number] for number in sorted(numbered)]
    return [name for name in names if _NAMED.fullmatch(name) and not name.startswith(("box", "bbox"))]


class _RowReader:
    """Knows where one table keeps each thing."""

    def __init__(self, table: Table, sources: Sources) -> None:
        self._path, self._names, self._sources = table.path, set(table.names), sources
        xs = _x_columns(table.names)
        check_count(len(xs))
        numbers = [int(match[1]) for x in xs if (match := _NUMBERED.fullmatch(x))]
        if numbers and numbers[-1] - numbers[0] != len(numbers) - 1:
            raise FacefitError(f"the header skips a point between {xs[0]} and {xs[-1]}")
        self._coordinates = [name for x in xs for name in (x, f"y{x[1:]}" if numbers else f"{x[:-1]}y")]
        visibilities = [f"visibility{x[1:]}" for x in xs if numbers]
        self._visibilities = visibilities if self._names.intersection(visibilities) else []
        for name in self._coordinates + self._visibilities:
            table.column(name)  # A missing column is reported once, not for every row.
        self._source = next((name for name in _SOURCE_NAMES if name in self._names), None)
        self._namesake = None if self._source else self._find_namesake()

    def __call__(self, row: Row) -> Label | None:
        """None for a row without a face."""
        if "success" in self._names and _failed(row):
            return None
        points = without_markers(np.array([row.number(name) for name in self._coordinates]).reshape(-1, 2))
        blank = np.isnan(points)
        if blank.all():
            return None
        if (halves := np.flatnonzero(blank[:, 0] != blank[:, 1])).size:
            x, y = self._coordinates[2 * halves[0] : 2 * halves[0] + 2]
            raise FacefitError(f"only one of {x} and {y} is filled in")
        source = self._namesake or self._sources.named_in(self._path, row.text(self._source or ""))
        return make_label(
            source,
            points,
            row.origin,
            hidden=[row.number(name) < 0.5 for name in self._visibilities] or False,
            box=[row.number(name) for name in _BOX] if self._names.issuperset(_BOX) else None,
            frame=self._frame(row) if is_clip(source) else None,
        )

    def _find_namesake(self) -> Path:
        try:
            return self._sources.namesake(self._path)
        except FacefitError as error:
            raise FacefitError("it needs a column named source, or the name of its photo or clip") from error

    def _frame(self, row: Row) -> int:
        if "frame" not in self._names or not row.number("frame").is_integer():
            raise FacefitError("a row for a clip needs a whole number, from 1, in a column named frame")
        return int(row.number("frame"))


def _failed(row: Row) -> bool:
    word = row.text("success").lower()
    return word == "false" if word in ("true", "false") else row.number("success") == 0
