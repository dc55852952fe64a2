"""Points in CSV, a row for each face: facefit's own output, OpenFace's, or a table typed by hand."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from facefit.arrays import Floats
from facefit.errors import FacefitError
from facefit.io.delimited import NoHeader, Row, Table
from facefit.io.labels.columns import find_columns, landmark_names
from facefit.io.labels.label import Label, make_label, plain_placeholders, possible_placeholders
from facefit.io.labels.problems import NotLabels, Problems
from facefit.io.labels.sources import Sources, is_clip

_SOURCE_NAMES = ("source", "file", "filename", "file_name", "image", "image_name", "path")
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def read_table(path: Path, sources: Sources, problems: Problems) -> list[Label]:
    try:
        table = Table(path, lambda names: len(landmark_names(names)) > 1, "x_0, y_0, x_1, y_1 and so on")
    except NoHeader as error:
        raise NotLabels(str(error)) from error
    if {"confidence", "X_0", "Z_0"} <= set(table.header) and "x_0" not in table.header:
        raise NotLabels("X_0, Y_0 and Z_0 are in millimetres; it needs x_0, y_0 and so on, in pixels")
    reader, faces = _RowReader(table, sources), []
    for row in table:
        with problems.at(row.origin):
            if label := reader.label(row):
                faces.append((label, reader.visibility(row, label)))
    as_coco = any((visibility == 2).any() for _, visibility in faces)
    labels = (_with_visibility(label, visibility, as_coco) for label, visibility in faces)
    return [label for label in labels if label.labelled.any()]


def _with_visibility(label: Label, visibility: Floats, as_coco: bool) -> Label:
    """visibility: (n_points,), as COCO's 0, 1 or 2, or else from 0 to 1; NaN where it is not given."""
    hidden = visibility < (2 if as_coco else 0.5)
    unlabelled = (visibility == 0) & (as_coco | possible_placeholders(label.points))
    return replace(label, visible=label.visible & ~hidden).without(unlabelled)


class _RowReader:
    """Knows where one table keeps each thing."""

    def __init__(self, table: Table, sources: Sources) -> None:
        self._path, self._names, self._sources = table.path, set(table.names), sources
        self._columns = find_columns(table.names)
        for name in self._columns.coordinates:
            table.column(name)  # A missing column is reported once, not for every row.
        self._source = next((name for name in _SOURCE_NAMES if name in self._names), None)
        self._namesake = None if self._source else self._find_namesake()

    def label(self, row: Row) -> Label | None:
        """None for a row without a face."""
        if "success" in self._names and _flag(row, "success") == 0:
            return None
        points = np.array([row.number(name) for name in self._columns.coordinates]).reshape(-1, 2)
        blank = np.isnan(points)
        if (halves := np.flatnonzero(blank[:, 0] != blank[:, 1])).size:
            x, y = self._columns.coordinates[2 * halves[0] : 2 * halves[0] + 2]
            raise FacefitError(f"only one of {x} and {y} is filled in")
        if (blank[:, 0] | plain_placeholders(points)).all():
            return None
        source = self._namesake or self._sources.named_in(self._path, row.text(self._source or ""))
        frame = self._frame(row) if is_clip(source) else None
        return make_label(source, points, row.origin, box=self._box(row), frame=frame)

    def visibility(self, row: Row, label: Label) -> Floats:
        """(n_points,); NaN where it is not given."""
        names, most = self._columns.flags, 1 if self._columns.inverted else 2
        given = [_flag(row, name) if name in self._names else np.nan for name in names]
        flags = np.where(label.labelled, given or np.nan, np.nan)
        if (wrong := np.flatnonzero((flags < 0) | ((flags > 1) & (flags != most)))).size:
            allowed = "from 0 to 1" if self._columns.inverted else "from 0 to 1, or COCO's 0, 1 or 2"
            raise FacefitError(f"{names[wrong[0]]} must be {allowed}, not {flags[wrong[0]]:g}")
        return 1 - flags if self._columns.inverted else flags

    def _box(self, row: Row) -> list[float] | None:
        values, anchor = [row.number(name) for name in self._columns.box], self._columns.anchor
        if anchor is None:
            return values or None
        x, y, width, height = values
        x, y = x - anchor * width, y - anchor * height
        return [x, y, x + width, y + height]

    def _find_namesake(self) -> Path:
        try:
            return self._sources.namesake(self._path)
        except FacefitError as error:
            raise FacefitError("it needs a column named source, or the name of its photo or clip") from error

    def _frame(self, row: Row) -> int:
        if "frame" not in self._names or not row.number("frame").is_integer():
            raise FacefitError("a row for a clip needs a whole number, from 1, in a column named frame")
        return int(row.number("frame"))


def _flag(row: Row, name: str) -> float:
    word = row.text(name).lower()
    return _TRUTHS[word] if word in _TRUTHS else row.number(name)
