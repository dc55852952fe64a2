"""Results as rows of numbers: one for each face, and one for each picture that has none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats
from facefit.geometry.scheme import Scheme
from facefit.results.faces import FOUND, Faces

# Rows in blocks, each with the name of the photo or video that it came from.
Blocks = Iterable[tuple[str, Floats]]

WHOLE_NUMBERS = ("frame", "face_id", "success")


class Result(NamedTuple):
    """The faces in one photo or frame. `size` is the picture's width and height."""

    faces: Faces
    size: tuple[int, int] = (0, 0)
    frame: int = 1
    timestamp: float = 0.0


@dataclass(frozen=True)
class Layout:
    """The columns of one model's results. `timed` adds a video's frame and timestamp.

    A row holds the table's numeric columns, `names`, and then its picture's size. NaN is an empty cell.
    """

    scheme: Scheme
    model_name: str = ""
    timed: bool = False

    @cached_property
    def _groups(self) -> dict[str, list[str]]:
        numbers = range(self.scheme.n_points)
        return {
            "frame": ["frame"] * self.timed,
            "face_id": ["face_id"],
            "timestamp": ["timestamp"] * self.timed,
            "confidence": ["confidence"],
            "success": ["success"],
            "pose": [f"pose_{kind}{axis}" for kind in "TR" for axis in "xyz"],
            **{group: [f"{group}_{i}" for i in numbers] for group in ("x", "y", "visibility")},
            "box": ["box_x0", "box_y0", "box_x1", "box_y1"],
            "openings": list(self.scheme.openings),
            "size": ["width", "height"],
        }

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each group of columns lies in a row."""
        spans, start = {}, 0
        for group, names in self._groups.items():
            spans[group] = slice(start, start + len(names))
            start += len(names)
        return spans

    @cached_property
    def names(self) -> list[str]:
        return [name for group, names in self._groups.items() if group != "size" for name in names]

    @property
    def width(self) -> int:
        return self.spans["size"].stop

    @property
    def source_column(self) -> int:
        """Where a table puts `source` among the `names`."""
        return self.spans["box"].stop

    def rows(self, results: Sequence[Result]) -> Floats:
        """(n_rows, width) for one or more pictures."""
        n_faces = np.array([len(result.faces) for result in results])
        n_rows, spans = np.maximum(n_faces, 1), self.spans
        pictures = np.full((len(results), self.width), np.nan)
        pictures[:, spans["frame"]] = [[result.frame] for result in results]
        pictures[:, spans["timestamp"]] = [[result.timestamp] for result in results]
        pictures[:, spans["size"]] = [result.size for result in results]
        pictures[:, spans["success"]] = 0
        rows, has_face = pictures.repeat(n_rows, axis=0), n_faces.repeat(n_rows) > 0

        def stacked(name: str) -> Floats:
            return np.concatenate([getattr(result.faces, name) for result in results])

        points, confidence = stacked("points"), stacked("confidence")[:, None]
        for group, values in {
            "face_id": stacked("ids")[:, None],
            "confidence": confidence,
            "success": confidence >= FOUND,
            "pose": stacked("pose"),
            "x": points[..., 0],
            "y": points[..., 1],
            "visibility": stacked("visibility"),
            "box": stacked("boxes"),
            "openings": self.scheme.measure_openings(points),
        }.items():
            rows[has_face, spans[group]] = values
        rows[np.isinf(rows)] = np.nan
        return rows
