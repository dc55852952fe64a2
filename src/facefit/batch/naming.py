"""What each input is called in a table, and what its own outputs are called."""

import hashlib
import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path, PurePath
from typing import NamedTuple

from facefit.batch.inputs import Input, full_path
from facefit.io.video.reader import source_name

_MAX_NAME_BYTES = 255
_ROOM_FOR_A_FACE = 24  # In bytes, for a tail such as _face12-2.mp4.


class PtsNames(NamedTuple):
    """The .pts files of one picture's faces: a.pts, then a.jpg_2.pts, as a_2.pts may be another photo's."""

    first: Path
    prefix: str

    @classmethod
    def of(cls, table: Path, item: Input, frame: int | None) -> PtsNames:
        """A video's frames have 300-VW's layout."""
        if frame is None:
            prefix = table.stem.removesuffix(item.name.suffix) + item.name.suffix
            return cls(table, face_stem(table.with_name(prefix)).name)
        clip = table.parent if table.stem == "vid" else table.with_suffix("")
        return cls(clip / "annot" / f"{frame:06}.pts", f"{frame:06}")

    def path(self, number: int) -> Path:
        return self.first if number == 1 else self.first.with_name(f"{self.prefix}_{number}.pts")


def digest(value: object) -> str:
    """A name that stands for a value."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]


def with_tail(stem: Path, tail: str) -> Path:
    """`stem` with `tail` added, and shortened if no disk would take the name."""
    return stem.with_name(_shortened(stem.name, _MAX_NAME_BYTES - len(os.fsencode(tail))) + tail)


def face_stem(stem: Path) -> Path:
    """`stem`, shortened if need be, for files that add a face's number to it."""
    return stem.with_name(_shortened(stem.name, _MAX_NAME_BYTES - _ROOM_FOR_A_FACE))


def _shortened(name: str, n_bytes: int) -> str:
    """A name that is too long keeps its start, and ends in a hash that keeps it apart from others."""
    if len(os.fsencode(name)) <= n_bytes:
        return name
    mark = f"~{digest(name)[:8]}"
    return os.fsencode(name)[: n_bytes - len(mark)].decode(errors="ignore") + mark


def source_cell(item: Input, folder: str) -> str:
    """The path from `folder`, a real path, to an input. An absolute path stays as it is."""
    if not isinstance(item.place, Path):
        return source_name(item.place)
    if not item.place.is_absolute():
        with suppress(ValueError):  # On Windows, there is no path from one drive to another.
            return os.path.relpath(item.place, folder).replace(os.sep, "/")
    return item.place.absolute().as_posix()


def output_names(inputs: Sequence[Input]) -> list[str]:
    """A name without an ending for each input. No two are alike, even where letter case does not count.

    Inputs of one name take on the folders that tell them apart, then their endings, then numbers.
    """
    names = [str(item.name) if _is_folder(item) else str(item.name.with_suffix("")) for item in inputs]
    for group in _duplicates(names):
        folders = [PurePath(full_path(inputs[i].place)).parent.parts for i in group]
        roots = [
            parts[: len(parts) + 1 - len(inputs[i].name.parts)]
            for i, parts in zip(group, folders, strict=True)
        ]
        alike = takewhile(lambda parts: len(set(parts)) == 1, zip(*roots, strict=False))
        shared = max(len(list(alike)), 1)
        for i, root in zip(group, roots, strict=True):
            path = PurePath(names[i])
            names[i] = str(path.with_name("_".join([*root[shared:], path.name])))
    for group in _duplicates(names):
        for i in group:
            names[i] += "" if _is_folder(inputs[i]) else inputs[i].name.suffix
    taken = set(map(folded, names))
    for _, *others in _duplicates(names):
        for i in others:
            names[i] = next(name for n in count(2) if folded(name := f"{names[i]}-{n}") not in taken)
            taken.add(folded(names[i]))
    return names


def _is_folder(item: Input) -> bool:
    return isinstance(item.place, Path) and item.place.is_dir()


def _duplicates(names: Sequence[str]) -> list[list[int]]:
    groups = defaultdict(list)
    for index, name in enumerate(names):
        groups[folded(name)].append(index)
    return [group for group in groups.values() if len(group) > 1]


def folded(name: str) -> str:
    """The same for all spellings that some disk takes for one name."""
    return unicodedata.normalize("NFC", name).casefold()
