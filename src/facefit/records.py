"""Records: named tuples of arrays whose first axis is the face.

A field may also be a record, or a dictionary of records. Any other field is shared by all faces.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def take[Record](record: Record, rows: ArrayLike) -> Record:
    """A copy of some faces. rows: their indices, or a mask."""
    given = np.asarray(rows)
    indices = given.nonzero()[0] if given.dtype.kind == "b" else given.astype(np.intp, copy=False)
    taken: Record = _take(record, indices)
    return taken


def concatenate[Record](records: Sequence[Record]) -> Record:
    """The faces of one or more records, in their order."""
    parts: Any = records
    joined = first = parts[0]
    if len(parts) == 1:
        return first
    if isinstance(first, np.ndarray):
        joined = np.concatenate(parts)
    elif isinstance(first, tuple):
        joined = type(first)(*map(concatenate, zip(*parts, strict=True)))
    elif isinstance(first, dict):
        joined = {key: concatenate([part[key] for part in parts]) for key in first}
    return joined


def put(record: Any, rows: Any, new: Any) -> None:
    """Replace the faces at `rows` by those of `new`, in place."""
    if isinstance(record, np.ndarray):
        record[rows] = new
    elif isinstance(record, tuple):
        for field, values in zip(record, new, strict=True):
            put(field, rows, values)
    elif isinstance(record, dict):
        for key, field in record.items():
            put(field, rows, new[key])


def _take(record: Any, indices: Any) -> Any:
    if isinstance(record, np.ndarray):
        return record.take(indices, 0)
    if isinstance(record, tuple):
        return type(record)(*[_take(field, indices) for field in record])
    if isinstance(record, dict):
        return {key: _take(field, indices) for key, field in record.items()}
    return record
