"""The cells of a CSV, JSON Lines or Parquet table, as facefit writes it or a spreadsheet saves it."""

import json
import math
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from facefit import limits
from facefit.arrays import Floats
from facefit.errors import FacefitError
from facefit.geometry.scheme import IBUG_68
from facefit.io.delimited import CUT_SHORT, Row, Table
from facefit.results.faces import FIELDS
from facefit.results.table_writers import expect_pyarrow

# From a table's header to the names of the columns that are wanted as numbers.
Choose = Callable[[Sequence[str]], Sequence[str]]

_DECIMALS = dict(column for field in FIELDS.values() for column in field.columns(IBUG_68))


class Cells(NamedTuple):
    """numbers: (n_rows, len(names)), NaN where empty. sources: (n_rows,). origin: says where a row is."""

    names: Sequence[str]
    numbers: Floats
    sources: Sequence[str]
    origin: Callable[[int], str]


def read_cells(path: Path, choose: Choose) -> Cells:
    """Any ending that names no other format means CSV."""
    ending = path.suffix.lower()
    if ending in (".json", ".pts", ".xlsx", ".xls", ".ods") or path.is_dir():
        raise FacefitError(f"{path}: a table must be one CSV, JSON Lines or Parquet file")
    return {".jsonl": _read_json_lines, ".parquet": _read_parquet}.get(ending, _read_csv)(path, choose)


def _read_csv(path: Path, choose: Choose) -> Cells:
    table = Table(path, lambda names: "x_0" in names and "y_0" in names, "x_0, y_0 and so on")
    names = choose(table.spellings)
    numbers, lines, sources, read = array("d"), array("q"), [], table.reader(names)
    row = None
    for row in table:
        numbers.extend(read(row))
        lines.append(row.line)
        sources.append(row.text("source"))
    if row and not table.ends_with_line_break and _may_be_cut(row):
        raise FacefitError(f"{row.origin}: {CUT_SHORT}")
    return Cells(names, np.reshape(numbers, (-1, len(names))), sources, lambda i: f"{path}, line {lines[i]}")


def _may_be_cut(row: Row) -> bool:
    """Whether the last cell of a face's row looks like only the start of what facefit wrote there."""
    # facefit gives all of a column's numbers as many decimals. A spreadsheet drops their last zeros.
    coordinates = [row.text(name) for name in row.table.spellings if re.fullmatch(r"[xy]_\d+", name)]
    if not all(re.fullmatch(r"-?\d+\.\d{3}", cell) for cell in coordinates):
        return False
    cell, decimals = row.cells[-1], _DECIMALS.get(row.table.header[-1])
    if cell and decimals:
        return len(cell.partition(".")[2]) < decimals
    if not cell and decimals:  # A field's columns are empty together.
        return bool(row.cells[-2])
    earlier = {other.cells[-1] for other in row.table if other.line < row.line}
    return decimals == 0 and any(other != cell and other.startswith(cell) for other in earlier)


def _read_json_lines(path: Path, choose: Choose) -> Cells:
    keys: dict[str, Any] = {}
    for _, row in _json_rows(path):  # Other tools leave out a row's empty cells, so any row may add a column.
        keys |= row
    if not keys:
        raise FacefitError(f"{path}: the file is empty")
    names = choose(list(keys))
    numbers, lines, sources = array("d"), array("q"), []
    for line, row in _json_rows(path):
        for name in names:
            try:
                numbers.append(math.nan if (value := row.get(name)) is None else float(value))
            except (TypeError, ValueError, OverflowError) as error:
                raise FacefitError(
                    f"{path}, line {line}: {name} must be a number, not {value!r:.40}"
                ) from error
        sources.append(_text(row.get("source")))
        lines.append(line)
    return Cells(names, np.reshape(numbers, (-1, len(names))), sources, lambda i: f"{path}, line {lines[i]}")


def _json_rows(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row, after its line's number."""
    with path.open("rb") as file:
        for line, text in enumerate(iter(lambda: file.readline(limits.MAX_LINE), b""), 1):
            if text.strip():
                yield line, _json_object(text, f"{path}, line {line}")


def _json_object(text: bytes, origin: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(row := json.loads(text), dict):
            return row
    raise FacefitError(f"{origin}: each line must be one whole JSON object")


def _text(cell: object) -> str:
    return "" if cell is None else str(cell)


def _read_parquet(path: Path, choose: Choose) -> Cells:
    expect_pyarrow()
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") as file:
            table: Any = pyarrow.parquet.ParquetFile(file).read()
        names = choose(table.column_names)
        numbers = np.column_stack([table[name].cast("float64").to_numpy() for name in names])
        sources = list(map(_text, table["source"].to_pylist()))
    except (pyarrow.ArrowException, KeyError) as error:
        raise FacefitError(f"{path}: not a Parquet table of numbers, or one that is cut short") from error
    return Cells(names, numbers, sources, lambda i: f"{path}, row {i + 1}")
