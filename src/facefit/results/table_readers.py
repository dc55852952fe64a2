"""The cells of a CSV, JSON Lines or Parquet table, as facefit writes it or a spreadsheet saves it."""

import json
import math
from array import array
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from facefit import limits
from facefit.arrays import Floats
from facefit.errors import FacefitError
from facefit.io.delimited import Table
from facefit.results.table_writers import expect_pyarrow

# From a table's header to the names of the columns that are wanted as numbers.
Choose = Callable[[Sequence[str]], Sequence[str]]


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
    for row in table:
        numbers.extend(read(row))
        lines.append(row.line)
        sources.append(row.text("source"))
    return Cells(names, np.reshape(numbers, (-1, len(names))), sources, lambda i: f"{path}, line {lines[i]}")


def _read_json_lines(path: Path, choose: Choose) -> Cells:
    names: Sequence[str] = ()
    numbers, lines, sources = array("d"), array("q"), []
    with path.open("rb") as file:
        for line, text in enumerate(iter(lambda: file.readline(limits.MAX_LINE), b""), 1):
            if not text.strip():
                continue
            row = _json_object(text, origin := f"{path}, line {line}")
            names = names or choose(list(row))
            for name in names:
                try:
                    numbers.append(math.nan if (value := row.get(name)) is None else value)
                except (TypeError, OverflowError) as error:
                    raise FacefitError(f"{origin}: {name} must be a number, not {value!r:.40}") from error
            sources.append(_text(row.get("source")))
            lines.append(line)
    if not names:
        raise FacefitError(f"{path}: the file is empty")
    return Cells(names, np.reshape(numbers, (-1, len(names))), sources, lambda i: f"{path}, line {lines[i]}")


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
