"""The record of which crops and .pts files facefit wrote. It removes no other file.

Each folder of them has a hidden list, with a line for each file: a hash of its name and its bytes.
"""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from facefit.io.atomic import replacing

LIST_NAME = ".facefit-written"


class WrittenFiles:
    """Commands may share a folder. At worst a line is then lost, and a file stays."""

    def __init__(self) -> None:
        self._lists: dict[Path, set[bytes]] = {}
        self._changed: set[Path] = set()

    def __contains__(self, path: Path) -> bool:
        """Whether facefit wrote this file, and nobody has changed it since."""
        return path.is_file() and _line(path) in self._list(path.parent)

    def add(self, paths: Sequence[Path]) -> None:
        for path in paths:
            if (line := _line(path)) not in self._list(path.parent):
                self._list(path.parent).add(line)
                self._changed.add(path.parent)
                with (path.parent / LIST_NAME).open("ab") as file:
                    file.write(line)

    def tidy(self) -> None:
        """Sort the lists, so that they do not depend on which input was finished first."""
        for folder in self._changed:
            with replacing(folder / LIST_NAME) as draft:
                draft.write_bytes(b"".join(sorted(_read(folder))))

    def _list(self, folder: Path) -> set[bytes]:
        if folder not in self._lists:
            self._lists[folder] = _read(folder)
        return self._lists[folder]


def _read(folder: Path) -> set[bytes]:
    path = folder / LIST_NAME
    return set(path.read_bytes().splitlines(keepends=True)) if path.is_file() else set()


def _line(path: Path) -> bytes:
    with path.open("rb") as file:
        hasher = hashlib.file_digest(file, lambda: hashlib.sha256(os.fsencode(path.name) + b"/"))
    return hasher.hexdigest()[:32].encode() + b"\n"
