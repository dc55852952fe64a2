"""CSV files as spreadsheets save them, and file names that a spreadsheet must not take for formulas."""

import csv
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from facefit import limits
from facefit.errors import FacefitError
from facefit.io.folders import file_in

CUT_SHORT = "the file seems cut short in this row; remove the row or, if it is whole, add a line break"

_DELIMITERS = ",;\t|"
_MAX_TITLE_ROWS = 50

# A number that may have marks between its thousands, and one whose only mark may as well be a decimal one.
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,'’ \xa0\u202f])\d{3}(\1\d{3})*((?!\1)[.,]\d*)?")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_NO_VALUE = frozenset(("", "nan", "na", "n/a", "#n/a", "null", "none"))


class NoHeader(FacefitError):
    """A readable file that is not the table that was asked for."""


class Table:
    """A CSV file whose rows are read one at a time, by iterating.

    Its header is the first row for which `is_header(names)` holds, with Box X0 spelled box_x0. Rows above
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
            self.delimiter = delimiter
            for line, cells in islice(self._records(), _MAX_TITLE_ROWS):
                self.header, self.names = tuple(map(str.strip, cells)), _names(cells)
                if is_header(self.names):
                    self._header_line = line
                    self._columns = _columns(cells)
                    return
        raise NoHeader(f"{path}: found no header row with {expected}")

    def __iter__(self) -> Iterator[Row]:
        width, line = len(self.names), 0
        short_lines: list[int] = []
        for line, cells in self._records():
            if line <= self._header_line or (
                _name(cells[0]) == self.names[0] and _names(cells) == self.names
            ):
                continue
            row = Row(self, line, cells + [""] * (width - len(cells)))
            if any(cell.strip() for cell in cells[width:]):
                raise FacefitError(
                    f"{row.origin}: has more cells than the header's {width}; "
                    f"put a name or number that holds {self.delimiter!r} in double quotes"
                )
            if 1 < len(cells) < width:
                short_lines = [*short_lines[:1], line]
            yield row
        # People leave out a row's empty last cells, and a file's last line break, but not just there.
        if short_lines == [line] and not self.ends_with_line_break:
            raise FacefitError(f"{self.path}, line {line}: {CUT_SHORT}")

    @property
    def ends_with_line_break(self) -> bool:
        with self.path.open("rb") as file:
            file.seek(-1, os.SEEK_END)
            return file.read() in b"\r\n"

    def column(self, name: str) -> int:
        columns = self._columns.get(name, [])
        if len(columns) != 1:
            amount = "more than one" if columns else "no"
            raise FacefitError(f"{self.path}: the header has {amount} column named {name}")
        return columns[0]

    @property
    def spellings(self) -> list[str]:
        """What `column` takes: each of `names`, and each name as the header spells it."""
        return list(self._columns)

    def reader(self, names: Sequence[str]) -> Callable[[Row], list[float]]:
        """A function that gives a row's `number` for each of `names`, with a fast path for plain numbers."""
        columns = list(map(self.column, names))
        if len(set(columns)) < len(columns):
            twice = self.header[max(columns, key=columns.count)]
            raise FacefitError(f"{self.path}: the header has {twice}, but no column {twice.lower()}")
        mark = "." if self.delimiter == "," else self.decimal_mark
        plain = re.compile(f"[0-9|{mark}-]*")

        def read(row: Row) -> list[float]:
            text = "|".join([row.cells[column] for column in columns])
            if plain.fullmatch(text) and text.count("|") == len(columns) - 1:
                with suppress(ValueError):
                    return [float(cell or "nan") for cell in text.replace(",", ".").split("|")]
            return list(map(row.number, names))

        return read

    @cached_property
    def decimal_mark(self) -> str:
        """The mark that the file's unambiguous numbers have; empty if they have none, or both."""
        marks = [mark for mark in ".," if any(_has_decimals(row.cells, mark) for row in self)]
        return marks[0] if len(marks) == 1 else ""

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """The line number and cells of each row that is not blank."""
        reader = csv.reader(self._lines(), delimiter=self.delimiter, skipinitialspace=True)
        try:
            yield from ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))
        except csv.Error as error:
            raise FacefitError(f"{self.path}, line {reader.line_num}: {error}") from error
        except UnicodeDecodeError as error:
            raise FacefitError(f'{self.path}: not UTF-8 text; save it as "CSV UTF-8"') from error

    def _lines(self) -> Iterator[str]:
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            while line := file.readline(limits.MAX_LINE):
                if len(line) == limits.MAX_LINE:
                    raise FacefitError(f"{self.path}: a line is over the limit of {len(line):,} characters")
                yield line


class Row(NamedTuple):
    """One row of a `Table`. Its cells are fetched by their column's name, as in `Table.names`."""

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
        if cell.lower() in _NO_VALUE:
            return math.nan
        ambiguous = _AMBIGUOUS.fullmatch(cell)
        digits = cell if ambiguous and self._is_decimal(ambiguous[1], name) else _ungrouped(cell)
        if not cell[-1].isalpha() and "_" not in cell:  # `float` also takes inf and 1_0.
            with suppress(ValueError):
                return float(digits.replace(",", "."))
        raise FacefitError(f"{self.origin}: {name} must be a number, not {cell[:40]!r}")

    def _is_decimal(self, mark: str, name: str) -> bool:
        if self.table.decimal_mark:
            return mark == self.table.decimal_mark
        if mark == "." and self.table.delimiter == ",":
            return True
        raise FacefitError(
            f"{self.origin}: {name} is {self.text(name)!r}, which may hold decimals or thousands; "
            "give it a fourth decimal, or no mark"
        )

    def file(self, name: str) -> Path:
        """The file that a cell names, relative to the table."""
        cell = self.text(name)
        if not cell or "\0" in cell:
            raise FacefitError(f"{self.origin}: {name} must be the name of a file, not {cell[:40]!r}")
        return file_in(self.table.path.parent, cell)


def path_cell(path: str) -> str:
    """A path as a CSV cell. One that a spreadsheet would run as a formula starts with ./, which every
    reader takes for the same file."""
    if path[:1] in "=+-@" or path[:1].isspace():
        path = f"./{path}"
    return '"' + path.replace('"', '""') + '"' if re.search(r'[,;\t|"\r\n]', path) else path


def _name(cell: str) -> str:
    return "_".join(cell.lower().replace("-", " ").split())


def _names(cells: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(_name, cells))


def _columns(header: Sequence[str]) -> dict[str, list[int]]:
    """Where each name stands. OpenFace has both x_0 and X_0, so one that is written in lower case wins."""
    lower: dict[str, list[int]] = {}
    other: dict[str, list[int]] = {}
    spelled: dict[str, list[int]] = {}
    for column, cell in enumerate(header):
        (lower if cell.islower() else other).setdefault(_name(cell), []).append(column)
        spelled.setdefault(cell.strip(), []).append(column)
    return spelled | other | lower


def _ungrouped(cell: str) -> str:
    """1,234.5 as 1234.5, and so too 1,234 as 1234."""
    grouped = _GROUPED.fullmatch(cell)
    return cell.replace(grouped[1], "") if grouped else cell


def _has_decimals(cells: Sequence[str], mark: str) -> bool:
    """Whether a cell is a number in which `mark` can only be the decimal one."""
    numbers = (_ungrouped(cell.strip()) for cell in cells if mark in cell)
    return any(re.fullmatch(rf"[+−-]?\d*[{mark}]\d+", number) for number in numbers)
