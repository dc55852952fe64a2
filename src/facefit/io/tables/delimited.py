"""CSV files as spreadsheets save them, and file names that a spreadsheet must not take for formulas."""

import csv
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from facefit import limits
from facefit.errors import FacefitError

_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 50
_LONGEST_LINE = 1024**2

# How a number is written under each decimal mark, with or without marks between its thousands.
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{groups}]\d{{3}})+)([{mark}]\d*)?(e[+-]?\d+)?",
        re.ASCII | re.IGNORECASE,
    )
    for mark, groups in ((".", ", '’\xa0\u202f"), (",", ". '’\xa0\u202f"))
}
_PLAIN = re.compile(r"-?\d+(\.(\d{1,2}|\d{4,}))?", re.ASCII)
_NO_VALUE = frozenset(("", "nan", "na", "n/a", "#n/a", "null", "none"))


class NoHeader(FacefitError):
    """A readable file that is not the table that was asked for."""


class Table:
    """A CSV file whose rows are read one at a time, by iterating.

    Its header is the first row for which `is_header(names)` holds, with the names in lower case. Rows above
    it, blank rows and repeats of it are passed over.
    expected: what the header should hold, in words, for the message if no row does.
    """

    def __init__(self, path: Path, is_header: Callable[[Sequence[str]], bool], expected: str) -> None:
        if path.stat().st_size > limits.MAX_LABEL_BYTES:
            raise FacefitError(f"{path}: larger than the limit of {limits.MAX_LABEL_BYTES:,} bytes")
        if not path.is_file():  # It is read more than once.
            raise FacefitError(f"{path}: a table must be a file, not a folder or a pipe")
        self.path = path
        for delimiter in _DELIMITERS:
            self._delimiter = delimiter
            for line, cells in islice(self._records(), _MOST_TITLE_ROWS):
                self.names = _names(cells)
                if is_header(self.names):
                    self._header_line = line
                    self._columns = _columns(cells)
                    return
        raise NoHeader(f"{path}: found no header row with {expected}")

    def __iter__(self) -> Iterator["Row"]:
        width = len(self.names)
        for line, cells in self._records():
            if line <= self._header_line or (
                _name(cells[0]) == self.names[0] and _names(cells) == self.names
            ):
                continue
            row = Row(self, line, cells + [""] * (width - len(cells)))
            if any(cell.strip() for cell in cells[width:]):
                raise FacefitError(
                    f"{row.origin}: has more cells than the header's {width}; "
                    f"put a name or number that holds {self._delimiter!r} in double quotes"
                )
            yield row

    def column(self, name: str) -> int:
        columns = self._columns.get(name, [])
        if len(columns) != 1:
            amount = "more than one" if columns else "no"
            raise FacefitError(f"{self.path}: the header has {amount} column named {name}")
        return columns[0]

    def decimal_mark(self, cell: str) -> str:
        """The decimal mark for a cell that can be read under either; empty if nothing settles it."""
        plain = "," not in cell and ("." not in cell or self._delimiter == ",")
        return self._shown_mark or ("." if plain else "")

    @cached_property
    def _shown_mark(self) -> str:
        """The decimal mark of the first number in the file that can be read in only one way."""
        found = (_possible_marks(cell.strip()) for row in self for cell in row.cells)
        return next((marks for marks in found if len(marks) == 1), "")

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """The line number and cells of each row that is not blank."""
        reader = csv.reader(self._lines(), delimiter=self._delimiter, skipinitialspace=True)
        try:
            yield from ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))
        except csv.Error as error:
            raise FacefitError(f"{self.path}, line {reader.line_num}: {error}") from error
        except UnicodeDecodeError as error:
            raise FacefitError(f'{self.path}: not UTF-8 text; save it as "CSV UTF-8"') from error

    def _lines(self) -> Iterator[str]:
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            while line := file.readline(_LONGEST_LINE):
                if len(line) == _LONGEST_LINE:
                    raise FacefitError(
                        f"{self.path}: a line is over the limit of {_LONGEST_LINE:,} characters"
                    )
                yield line


class Row(NamedTuple):
    """One row of a `Table`. Its cells are fetched by their column's name, in lower case."""

    table: Table
    line: int
    cells: list[str]

    @property
    def origin(self) -> str:
        return f"{self.table.path}, line {self.line}"

    def text(self, name: str) -> str:
        return self.cells[self.table.column(name)].strip()

    def number(self, name: str) -> float:
        """NaN if the cell is empty. The file's other numbers settle whether 1.234 is 1234."""
        cell = self.text(name).replace("−", "-")
        if _PLAIN.fullmatch(cell):
            return float(cell)
        if cell.lower() in _NO_VALUE:
            return math.nan
        mark = _possible_marks(cell)
        if not mark:
            raise FacefitError(f"{self.origin}: {name} must be a number, not {cell[:40]!r}")
        if len(mark) > 1:
            mark = self.table.decimal_mark(cell)
        if not mark:
            raise FacefitError(
                f"{self.origin}: {name} is {cell!r}, which may hold decimals or thousands; "
                "give it a fourth decimal, or no mark"
            )
        return float(re.sub(rf"[^\d{mark}eE+-]", "", cell).replace(",", "."))

    def file(self, name: str) -> Path:
        """The file that a cell names, relative to the table. Windows' backslashes are understood."""
        cell = self.text(name)
        if not cell or "\0" in cell:
            raise FacefitError(f"{self.origin}: {name} must be the name of a file, not {cell[:40]!r}")
        folder = self.table.path.parent
        return folder / (
            cell if "\\" not in cell or os.path.lexists(folder / cell) else cell.replace("\\", "/")
        )


def path_cell(path: str) -> str:
    """A path as a CSV cell. One that a spreadsheet would run as a formula starts with ./, which every
    reader takes for the same file."""
    if path[:1] in "=+-@" or path[:1].isspace():
        path = f"./{path}"
    return '"' + path.replace('"', '""') + '"' if re.search(r'[,;\t|"\r\n]', path) else path


def _name(cell: str) -> str:
    return cell.strip().lower()


def _names(cells: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(_name, cells))


def _columns(header: Sequence[str]) -> dict[str, list[int]]:
    """Where each name stands. OpenFace has both x_0 and X_0, so one that is written in lower case wins."""
    lower: dict[str, list[int]] = {}
    other: dict[str, list[int]] = {}
    for column, cell in enumerate(header):
        (lower if cell.islower() else other).setdefault(_name(cell), []).append(column)
    return other | lower


def _possible_marks(cell: str) -> str:
    return "".join(mark for mark, pattern in _NUMBERS.items() if pattern.fullmatch(cell))
