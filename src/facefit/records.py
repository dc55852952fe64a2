"""Records: named tuples of arrays whose first axis is the face.

A field may also be a record, or a dictionary of records. Any other field is shared by all faces.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def take[Record](record: Record, rows: ArrayLike) -> Record:
    """A copy of some faces. rows: their indices, or a mask."""
    indices = np.asarray(rows) if np.size(rows) else np.zeros(0, np.intp)
    return _combine(lambda array: array[indices], record)


def concatenate[Record](records: Sequence[Record]) -> Record:
    """The faces of one or more records, in their order."""
    if len(records) == 1:
        return records[0]
    return _combine(lambda *arrays: np.concatenate(arrays), *records)


def put[Record](record: Record, rows: ArrayLike, new: Record) -> None:
    """Replace the faces at `rows` by those of `new`, in place."""

    def assign(array: Any, values: Any) -> None:
        array[rows] = values

    _combine(assign, record, new)


def _combine(function: Callable[..., Any], *records: Any) -> Any:
    """The record whose arrays are `function` of the corresponding arrays of `records`."""
    first = records[0]
    if isinstance(first, np.ndarray):
        return function(*records)
    if isinstance(first, dict):
        return {key: _combine(function, *[record[key] for record in records]) for key in first}
    if isinstance(first, tuple):
        return type(first)(*[_combine(function, *fields) for fields in zip(*records, strict=True)])
    return first
