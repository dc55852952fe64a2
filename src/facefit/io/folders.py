"""Listing folders, and finding files in them."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from unicodedata import normalize

from facefit.io.atomic import is_device
from facefit.io.images.files import PHOTO_ENDINGS

# Marks a folder of drawn pictures inside an input folder, so that the next run does not take them as inputs.
DRAWN_MARK = ".facefit-drawn"
# How a table spells a byte of a file's name that is not UTF-8.
_ESCAPED_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")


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


def photos_in(folder: Path) -> list[Path]:
    """The photos directly in `folder`, in natural order. Hidden files are passed over."""
    paths = _in_order(folder, (path.name for path in folder.iterdir()))
    return [path for path in paths if path.suffix.lower() in PHOTO_ENDINGS and not path.is_dir()]


def normal_forms(name: str) -> Iterable[str]:
    """A file's name as written, then with its accents joined and split: macOS splits them off."""
    return dict.fromkeys((name, normalize("NFC", name), normalize("NFD", name)))


def file_in(folder: Path, name: str) -> Path:
    """The file that a table in `folder` names, though it was written on Windows or macOS."""
    name = _ESCAPED_BYTE.sub(lambda match: chr(int(match[1], 16)), name)
    slashed = name.replace("\\", "/")
    # Where the locale is not UTF-8, Python knows the same bytes by another name.
    local = (
        os.fsdecode(slashed.encode(errors="surrogateescape"))
        if sys.getfilesystemencoding() != "utf-8"
        else name
    )
    paths = (folder / spelling for spelling in (name, *normal_forms(slashed), local))
    return next(filter(os.path.lexists, paths), folder / slashed)


def _in_order(folder: Path, names: Iterable[str]) -> list[Path]:
    return [folder / name for name in sorted(names, key=_natural_order) if not name.startswith(".")]


def _natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts frame2 before frame10."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name
