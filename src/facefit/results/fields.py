"""How a field of a result is declared, and what follows from that: its shape, its columns and its scaling.

A field is an attribute or property whose type is `Annotated` with a `Field`. `faces.py` declares those of a
face, and `rows.py` those of a picture.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import getmembers
from typing import Any, NamedTuple, get_type_hints

import numpy as np
from numpy.typing import NDArray

from facefit.arrays import Floats
from facefit.geometry.scheme import N_VERTICES, Scheme

POINTS = -1  # In a shape: as many as the scheme has points.
VIDEO = "video"


class Column(NamedTuple):
    """A column of a table, and its decimals in text. With none, it holds whole numbers."""

    name: str
    decimals: int


@dataclass(frozen=True)
class Field:
    """One field of a result.

    place: tables order fields by this. A new field takes the next number, so that no column moves.
    names: of the columns, or a function that gives them for a scheme. If `shape` starts with `POINTS` or
        `N_VERTICES`, each is a prefix that is numbered: ("x", "y") gives x_0, x_1, ..., y_0, y_1, ...
    shape: for one face.
    decimals: for all columns, or for each; 0 for whole numbers.
    pixels: if the values are in pixels, what each along the last axis is: "x", "y", or "r" for a length.
    only: `VIDEO`, or the measure that must be asked for. Elsewhere the field is None, and has no columns.
    singular: its name in `Face`, if that differs.
    """

    place: int
    names: Sequence[str] | Callable[[Scheme], Sequence[str]]
    shape: tuple[int, ...] = ()
    decimals: int | tuple[int, ...] = 3
    pixels: str = ""
    only: str = ""
    singular: str = ""

    @property
    def per_point(self) -> bool:
        return self.shape[:1] in ((POINTS,), (N_VERTICES,))

    def shape_of(self, n: int, n_points: int) -> tuple[int, ...]:
        """For n faces."""
        return (n, *(n_points if length == POINTS else length for length in self.shape))

    def columns(self, scheme: Scheme) -> list[Column]:
        names = self.names(scheme) if callable(self.names) else self.names
        if self.per_point:
            count = self.shape_of(1, scheme.n_points)[1]
            names = [f"{prefix}_{i}" for prefix in names for i in range(count)]
        decimals = [self.decimals] * len(names) if isinstance(self.decimals, int) else self.decimals
        return [Column(*pair) for pair in zip(names, decimals, strict=True)]

    def cells(self, values: NDArray[Any]) -> NDArray[Any]:
        """(n, *shape) -> (n, n_columns)."""
        ordered = values.swapaxes(1, -1) if self.per_point else values
        return ordered.reshape(len(values), math.prod(values.shape[1:]))

    def values(self, cells: NDArray[Any], n_points: int) -> NDArray[Any]:
        """(n, n_columns) -> (n, *shape), which undoes `cells`."""
        n, *shape = self.shape_of(len(cells), n_points)
        return cells.reshape(n, *shape[::-1]).swapaxes(1, -1) if self.per_point else cells.reshape(n, *shape)

    def scaled(self, values: Floats, factor: float, shift: Floats) -> Floats:
        """Values in pixels, times `factor`, and with `shift` (x, y) added to those that are positions."""
        return values * factor + np.append(shift, 0)[["xyr".index(axis) for axis in self.pixels]]


def declared(kind: type) -> dict[str, Field]:
    """The fields of a class by name, in the order of their columns."""
    hints = get_type_hints(kind, include_extras=True)
    for name, member in getmembers(kind, lambda member: isinstance(member, property)):
        hints[name] = member.fget.__annotations__.get("return")
    return in_order(
        {name: hint.__metadata__[0] for name, hint in hints.items() if hasattr(hint, "__metadata__")}
    )


def in_order(fields: dict[str, Field]) -> dict[str, Field]:
    return dict(sorted(fields.items(), key=lambda item: item[1].place))
