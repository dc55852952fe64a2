"""Results as CSV, JSON Lines and Parquet. All three have the same columns, and are written as they come."""

import json
from collections.abc import Iterator
from importlib.util import find_spec
from typing import IO, Any, NamedTuple

import numpy as np

from facefit.arrays import Floats
from facefit.errors import FacefitError
from facefit.io.delimited import path_cell
from facefit.results.fields import Column
from facefit.results.rows import Blocks, Layout
from facefit.version import __version__

_GROUP_ROWS = 2048
# Stands for the source while numbers are formatted, so that a % or "nan" in a name comes to no harm.
_SOURCE = b"\0"


class Columns(NamedTuple):
    """As much of a `Layout` as CSV needs."""

    columns: list[Column]
    source_column: int


def write_csv(file: IO[bytes], layout: Layout | Columns, blocks: Blocks) -> None:
    names, cells = _cells(layout)
    file.write(",".join(names).encode() + b"\n")
    line = b",".join(cells) + b"\n"
    for source, rows in blocks:
        text = _fill(line, rows, layout).replace(b"nan", b"")
        file.write(text.replace(_SOURCE, _utf8(path_cell(source))))
        file.flush()


def write_json_lines(file: IO[bytes], layout: Layout, blocks: Blocks) -> None:
    names, cells = _cells(layout)
    # Quoted names cannot end in ":nan", so that marks an empty cell.
    keys = (json.dumps(name).replace("%", "%%").encode() for name in names)
    line = b"{" + b",".join(key + b":" + cell for key, cell in zip(keys, cells, strict=True))
    ending = b"," + json.dumps(provenance(layout), separators=(",", ":"))[1:].encode()
    for source, rows in blocks:
        text = _fill(line + b"\n", rows, layout).replace(b":nan", b":null").replace(b"\n", ending + b"\n")
        file.write(text.replace(_SOURCE, json.dumps(source).encode()))
        file.flush()


def write_parquet(file: IO[bytes], layout: Layout, blocks: Blocks) -> None:
    import pyarrow
    import pyarrow.parquet

    # Six decimals, as of a timestamp, are more than 32 bits hold.
    kinds = {
        name: "float64" if decimals else "int64" for name, decimals in layout.columns if not 0 < decimals < 6
    }
    kinds["source"] = "string"
    fields = [(name, kinds.get(name, "float32")) for name in _cells(layout)[0]]
    schema = pyarrow.schema(fields, metadata=provenance(layout))
    options = {"use_dictionary": ["source"], "write_statistics": [*kinds, "confidence"]}

    with pyarrow.parquet.ParquetWriter(file, schema, **options) as writer:
        for sources, rows in _groups(blocks, layout.width):
            buffers = [
                _number_buffers(values, kinds.get(column.name, "float32"))
                for column, values in zip(layout.columns, rows.T, strict=False)
            ]
            buffers.insert(layout.source_column, _text_buffers(sources))
            arrays = [  # Not by `pyarrow.array`, which imports pandas: 0.3 s more for one photo.
                pyarrow.Array.from_buffers(kind, len(rows), list(map(pyarrow.py_buffer, parts)))
                for kind, parts in zip(schema.types, buffers, strict=True)
            ]
            writer.write_table(pyarrow.Table.from_arrays(arrays, schema=schema))


def expect_pyarrow() -> None:
    if not find_spec("pyarrow"):
        raise FacefitError("Parquet needs facefit's parquet extra: pip install pyarrow")


def provenance(layout: Layout) -> dict[str, str]:
    return {"model": layout.model_name, "facefit_version": __version__}


def _cells(layout: Layout | Columns) -> tuple[list[str], list[bytes]]:
    """Each column's name, and its %-format."""
    names = [column.name for column in layout.columns]
    cells = [b"%%.%df" % column.decimals for column in layout.columns]
    names.insert(layout.source_column, "source")
    cells.insert(layout.source_column, _SOURCE)
    return names, cells


def _fill(line: bytes, rows: Floats, layout: Layout | Columns) -> bytes:
    return (line * len(rows)) % tuple(rows[:, : len(layout.columns)].ravel().tolist())


def _groups(blocks: Blocks, width: int) -> Iterator[tuple[list[bytes], Floats]]:
    """Rows in groups of one size, so that the file does not depend on how they arrived."""
    sources: list[bytes] = []
    group = np.empty((_GROUP_ROWS, width))
    for source, rows in blocks:
        name = _utf8(source)
        for row in rows:
            group[len(sources)] = row
            sources.append(name)
            if len(sources) == _GROUP_ROWS:
                yield sources, group
                sources = []
    if sources:
        yield sources, group[: len(sources)]


def _number_buffers(values: Floats, kind: str) -> list[Any]:
    """Arrow's layout of a column: a bit for each cell that is not empty, and the values."""
    known = ~np.isnan(values)
    return [np.packbits(known, bitorder="little"), np.where(known, values, 0).astype(kind)]


def _text_buffers(texts: list[bytes]) -> list[Any]:
    """Likewise, with the bounds of each text in the values."""
    bounds = np.cumsum([0, *map(len, texts)], dtype=np.int32)
    return [np.packbits([True] * len(texts), bitorder="little"), bounds, b"".join(texts)]


def _utf8(name: str) -> bytes:
    """A file's name may hold bytes that are not UTF-8, which would make a whole table unreadable."""
    return name.encode(errors="backslashreplace")
