"""The record of finished tasks, from which a stopped command carries on.

It is one file, only ever added to: for each task a line of JSON, and then its raw rows.
"""

import io
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_LONGEST_LINE = 256 * 1024**2

Receipt = list[tuple[str, int, int]]


class Entry(NamedTuple):
    """receipt: the path, size and time of each file written. start, size: of the task's rows, in bytes."""

    receipt: Receipt
    start: int
    size: int


class Journal:
    """earlier: what earlier runs finished, by key."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("a+b")
        self.earlier: dict[str, Entry] = {}
        length, end = self._file.seek(0, os.SEEK_END), self._file.seek(0)
        with suppress(ValueError, TypeError):  # A kill or a full disk may cut the last entry short.
            while (line := self._file.readline(_LONGEST_LINE)).endswith(b"\n"):
                key, receipt, size = json.loads(line)
                if not 0 <= size <= length - self._file.tell():
                    break
                self.earlier[key] = Entry(receipt, self._file.tell(), size)
                end = self._file.seek(size, os.SEEK_CUR)
        self._file.truncate(end)
        self.is_empty = not end

    def add(self, key: str, receipt: Receipt, rows: bytes | Path) -> Entry:
        size = len(rows) if isinstance(rows, bytes) else rows.stat().st_size
        line = json.dumps([key, receipt, size]).encode() + b"\n"
        start = self._file.seek(0, os.SEEK_END) + self._file.write(line)
        with io.BytesIO(rows) if isinstance(rows, bytes) else rows.open("rb") as source:
            shutil.copyfileobj(source, self._file)
        self._file.flush()
        self.is_empty = False
        return Entry(receipt, start, size)

    def read(self, entry: Entry, block_size: int) -> Iterator[bytes]:
        for offset in range(0, entry.size, block_size):
            self._file.seek(entry.start + offset)
            yield self._file.read(min(block_size, entry.size - offset))

    def close(self) -> None:
        with suppress(OSError):  # What is still buffered is what a full disk has already refused.
            self._file.close()
