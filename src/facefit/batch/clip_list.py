"""clips.csv, which lists the clips in a folder of crops. Many commands may add to it, even at once."""

import csv
import io
import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from facefit.batch.inputs import Input
from facefit.batch.naming import source_cell
from facefit.errors import FacefitError
from facefit.io.atomic import replacing
from facefit.io.delimited import path_cell
from facefit.io.folders import file_in
from facefit.io.locking import InUse, locked

CLIP_LIST = "clips.csv"
_LOCK_FOLDER = ".facefit-clips"
_RETRY_SECONDS, _MOST_RETRIES = 0.05, 1200


class Clip(NamedTuple):
    """A row of the list, after its file and source. Frames and times are the source's. NaN is unknown."""

    face_id: int
    person_id: int | None
    first_frame: int
    last_frame: int
    first_time: float
    last_time: float
    n_frames: int
    fps: float
    face_size: float
    max_yaw_degrees: float
    min_confidence: float
    mouth_hidden: float


_HEADER = ["file", "source", *Clip._fields]


def check_clips(path: Path, overwrite: bool) -> None:
    """A file of this name with other columns is the user's, as only its rows would be kept."""
    if not overwrite and _read(path)[:1] not in ([], [_HEADER]):
        raise FacefitError(f"{path}: it has other columns than facefit's; move it, or give --overwrite")


def add_clips(path: Path, source: Input, files: Sequence[Path], clips: Sequence[Clip]) -> None:
    """Append, which stays quick however long the list is. `tidy_clips` drops the rows that these outdate."""
    if not clips:
        return
    origin = source_cell(source, os.path.realpath(path.parent))
    rows = [
        [file.relative_to(path.parent).as_posix(), origin, *map(_cell, clip)]
        for file, clip in zip(files, clips, strict=True)
    ]
    with _turn(path):
        if not _can_append(path):
            _rewrite(path)
        with path.open("ab") as file:
            file.write(b"".join(map(_line, rows)))


def tidy_clips(path: Path) -> None:
    if path.is_file():
        with _turn(path):
            _rewrite(path)


def _rewrite(path: Path) -> None:
    """Keep the last row for each file that exists, in the order of their names."""
    rows = _read(path)
    latest = {file_in(path.parent, row[0]): row for row in rows[1:]} if rows[:1] == [_HEADER] else {}
    kept = [row for file, row in sorted(latest.items()) if file.exists()]
    with replacing(path) as draft:
        draft.write_bytes(b"".join(map(_line, [_HEADER, *kept])))


def _can_append(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        if file.readline() != _line(_HEADER):
            return False
        file.seek(-1, os.SEEK_END)
        return file.read() == b"\n"


def _read(path: Path) -> list[list[str]]:
    text = path.read_bytes().decode("utf-8-sig", "backslashreplace") if path.is_file() else ""
    return [row for row in csv.reader(io.StringIO(text, newline="")) if any(row)]


def _line(row: Sequence[str]) -> bytes:
    cells = [*map(path_cell, row[:2]), *row[2:]]
    return ",".join(cells).encode(errors="backslashreplace") + b"\n"


def _cell(number: float | None) -> str:
    return "" if number is None or math.isnan(number) else str(round(number, 6))


@contextmanager
def _turn(path: Path) -> Iterator[None]:
    """Wait until no other command is changing the list."""
    with ExitStack() as stack:
        for _ in range(_MOST_RETRIES):
            try:
                stack.enter_context(locked(path.with_name(_LOCK_FOLDER)))
            except InUse:
                time.sleep(_RETRY_SECONDS)
            else:
                yield
                return
    raise FacefitError(f"{path}: another facefit command is writing this now")
