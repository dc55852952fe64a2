"""`read`: from a table that facefit wrote back to faces."""

import re
from collections.abc import Container, Sequence
from functools import partial
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facefit.arrays import Floats, Integers, Points
from facefit.errors import FacefitError, explain
from facefit.geometry.scheme import IBUG_68, Scheme
from facefit.io.folders import file_in
from facefit.model import Model, load_model
from facefit.results.faces import FIELDS, STORED
from facefit.results.fields import Field
from facefit.results.rows import OF_PICTURES
from facefit.results.table import Table
from facefit.results.table_readers import Cells, read_cells

_FIELDS = OF_PICTURES | {name: FIELDS[name] for name in STORED}
_ESSENTIAL = ("ids", "confidence", "points", "visibility", "boxes")  # Every release has written these.
_LIVE = re.compile(r"camera \d+|\w+://.*")


def read(path: str | PathLike[str], model: Model | str | PathLike[str] | None = None) -> Table:
    """The faces in a CSV, JSON Lines or Parquet table of `facefit align` or `facefit track`.

    model: the one that made it, which says what its points mean. By default, 68 points are 300-W's.
    """
    path = Path(path)
    try:
        cells = read_cells(path, partial(_choose, path))
    except OSError as error:
        raise FacefitError(explain(error) if error.filename else f"{path}: {error}") from error
    scheme = _scheme_of(cells.names)
    if model is None and scheme.n_points == IBUG_68.n_points:
        model = "default"
    if model is None:
        return _build(path, cells, scheme, None)
    model = model if isinstance(model, Model) else load_model(model)
    if model.scheme.n_points != scheme.n_points:
        raise FacefitError(f"{path}: it has {scheme.n_points} points, and the model {model.scheme.n_points}")
    return _build(path, cells, model.scheme, model.cascade.mean)


def _scheme_of(header: Sequence[str]) -> Scheme:
    names = set(header)
    return Scheme("custom", next(i for i in count(1) if not {f"x_{i}", f"y_{i}", f"visibility_{i}"} & names))


def _choose(path: Path, header: Sequence[str]) -> list[str]:
    """The columns that are read. Those that follow from others, such as the openings, are not."""
    scheme, present, chosen = _scheme_of(header), set(header), []
    if {"X_0", "z_0"} <= present and "Z_0" not in present:
        raise FacefitError(f"{path}: its header's case has changed: x_0 must be pixels, and X_0 millimetres")
    for key, field in _FIELDS.items():
        names = _names(field, scheme, present)
        if key in _ESSENTIAL and (missing := [name for name in (*names, "source") if name not in present]):
            raise FacefitError(f"{path}: not a whole table of facefit's: it has no column {missing[0]}")
        if key != "points3d" or "Z_0" in present:  # Else an X_0 is an x_0 in upper case.
            chosen += [name for name in names if name in present]
    return chosen


def _names(field: Field, scheme: Scheme, header: Container[str]) -> list[str]:
    """A field's columns, in lower case if the header's case has changed. X_0 stays apart from x_0."""
    return [name if name in header or field.per_point else name.lower() for name, _ in field.columns(scheme)]


def _build(path: Path, cells: Cells, scheme: Scheme, mean: Points | None) -> Table:
    arrays: dict[str, Any] = {}
    columns = {name: column for column, name in enumerate(cells.names)}
    for key, field in _FIELDS.items():
        places = np.array([columns.get(name, -1) for name in _names(field, scheme, columns)])
        if places.max() >= 0:
            arrays[key] = field.values(
                np.where(places >= 0, cells.numbers[:, places], np.nan), scheme.n_points
            )
    has_face = ~np.isnan(arrays["ids"]) | ~np.isnan(arrays["points"]).all(axis=(1, 2))
    for key, values in arrays.items():
        arrays[key] = _checked(cells, key, values, has_face, scheme)
    sources = _locate(path, cells)
    about = {"source": sources} | {key: arrays.pop(key) for key in OF_PICTURES if key in arrays}
    first, picture = _group(list(zip(sources, about.get("frame", sources), strict=True)))
    return Table(
        **{key: values[has_face] for key, values in arrays.items()},
        scheme=scheme,
        mean=mean,
        _pictures={key: values[first] for key, values in about.items()},
        _picture=picture[has_face],
    )


def _checked(cells: Cells, key: str, values: Floats, has_face: NDArray[np.bool_], scheme: Scheme) -> Any:
    """A field's values in their own type, or an error for the first cell that is not as facefit writes it."""
    field, of_picture = _FIELDS[key], key in OF_PICTURES
    whole, flat = field.decimals == 0, field.cells(values)
    with np.errstate(invalid="ignore"):
        wrong = (np.abs(flat) > 1e15) | (whole & (flat % 1 > 0))
    if whole or of_picture or key in _ESSENTIAL:
        wrong |= np.isnan(flat) & (has_face | of_picture)[:, None]
    if wrong.any():
        row, column = np.argwhere(wrong)[0].tolist()
        name, value = field.columns(scheme)[column].name, flat[row, column]
        expected = "a whole number" if whole else "a number"
        found = "empty" if np.isnan(value) else f"{value:g}"
        raise FacefitError(f"{cells.origin(row)}: {name} must be {expected}, not {found}")
    if whole:
        return np.nan_to_num(values).astype(int)
    return values if of_picture else values.astype(np.float32)  # A timestamp needs all 64 bits.


def _locate(path: Path, cells: Cells) -> NDArray[Any]:
    """(n_rows,): each source as a path from the working directory. The table has it from its own folder."""
    if "" in cells.sources:
        raise FacefitError(f"{cells.origin(cells.sources.index(''))}: its source is empty")
    found = {
        cell: cell if _LIVE.fullmatch(cell) else str(file_in(path.parent, cell))
        for cell in set(cells.sources)
    }
    return np.array([found[cell] for cell in cells.sources], object)


def _group(keys: Sequence[Any]) -> tuple[Integers, Integers]:
    """The first row of each picture, and the picture of each row."""
    numbers: dict[Any, int] = {}
    picture = np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)
    return np.unique(picture, return_index=True)[1], picture
