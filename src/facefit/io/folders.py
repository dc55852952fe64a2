"""Searching a tree of folders for inputs."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from facefit.io.atomic import is_device
from facefit.io.images.files import natural_order

# Marks a folder of drawn pictures inside an input folder, so that the next run does not take them as inputs.
DRAWN_MARK = ".facefit-drawn"


def walk(top: Path, on_error: Callable[[OSError], None] | None = None) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder with its files, in natural order. A linked folder is entered once; hidden ones are not."""
    entered = set()
    for parent, folders, names in os.walk(top, onerror=on_error, followlinks=True):
        folder, real = Path(parent), os.path.realpath(parent)
        if real in entered or (DRAWN_MARK in names and folder != top):
            folders.clear()
            continue
        entered.add(real)
        folders[:] = [path.name for path in _in_order(folder, folders)]
        # Reading a pipe would wait for ever.
        yield folder, [path for path in _in_order(folder, names) if not is_device(path)]


def _in_order(folder: Path, names: list[str]) -> list[Path]:
    return sorted((folder / name for name in names if not name.startswith(".")), key=natural_order)
