"""Results as rows of numbers: one for each face, and one for each picture that has none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Annotated, NamedTuple

import numpy as np

from facefit.arrays import Floats
from facefit.geometry.scheme import Scheme
from facefit.results.faces import FIELDS, Faces, concatenate
from facefit.results.fields import VIDEO, Column, Field, declared, in_order

# Rows in blocks, each with the name of the photo or video that it came from.
Blocks = Iterable[tuple[str, Floats]]


class Result(NamedTuple):
    """The faces in one photo or frame. `size` is the picture's width and height."""

    faces: Faces
    size: tuple[int, int] = (0, 0)
    frame: Annotated[int, Field(0, ("frame",), decimals=0, only=VIDEO)] = 1
    timestamp: Annotated[float, Field(2, ("timestamp",), decimals=6, only=VIDEO)] = 0.0
    shot: Annotated[int, Field(12, ("shot",), decimals=0, only=VIDEO)] = 0


OF_PICTURES = declared(Result)


@dataclass(frozen=True)
class Layout:
    """The columns of one model's results. `timed` adds those of video, and `measures` the optional ones.

    A row holds the table's numeric `columns`, and then its picture's size. NaN is an empty cell.
    """

    scheme: Scheme
    model_name: str = ""
    timed: bool = False
    measures: tuple[str, ...] = ()

    @cached_property
    def _columns(self) -> dict[str, list[Column]]:
        wanted = {"", *self.measures, *[VIDEO] * self.timed}
        fields = in_order(FIELDS | OF_PICTURES)
        return {name: field.columns(self.scheme) for name, field in fields.items() if field.only in wanted}

    @cached_property
    def columns(self) -> list[Column]:
        return [column for columns in self._columns.values() for column in columns]

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each field, and the size, lies in a row."""
        bounds = pairwise(accumulate([0, *map(len, self._columns.values()), 2]))
        return {name: slice(*pair) for name, pair in zip([*self._columns, "size"], bounds, strict=True)}

    @property
    def width(self) -> int:
        return self.spans["size"].stop

    @property
    def source_column(self) -> int:
        """Where a table puts `source` among the `columns`."""
        return self.spans["boxes"].stop

    def rows(self, results: Sequence[Result]) -> Floats:
        """(n_rows, width) for one or more pictures."""
        n_faces = [len(result.faces) for result in results]
        pictures = [result for result, n in zip(results, n_faces, strict=True) for _ in range(n or 1)]
        rows = np.full((len(pictures), self.width), np.nan)
        rows[:, self.spans["_success"]] = 0
        # A mask takes several times as long as a slice, for each field.
        has_face = slice(None) if all(n_faces) else np.array([bool(result.faces) for result in pictures])
        faces = concatenate([result.faces for result in results])
        for name, span in self.spans.items():
            if name not in FIELDS:
                rows[:, span] = np.reshape([getattr(result, name) for result in pictures], (len(rows), -1))
            elif (values := getattr(faces, name)) is not None:
                rows[has_face, span] = FIELDS[name].cells(values)
        rows[np.isinf(rows)] = np.nan
        return rows
