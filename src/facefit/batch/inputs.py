"""From a command's arguments to the photos or videos that they stand for."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from facefit.errors import FacefitError, explain
from facefit.io.addresses import is_address, public_name
from facefit.io.atomic import is_device
from facefit.io.folders import photos_in, walk
from facefit.io.images.decoder import is_animated_gif
from facefit.io.images.files import PHOTO_ENDINGS
from facefit.io.video.reader import VIDEO_ENDINGS, locate

_STILL_ENDINGS = PHOTO_ENDINGS - {".gif"}


class Stamp(NamedTuple):
    """Which file this is, and what tells that it has changed."""

    identity: tuple[int, int]
    size: int
    times: tuple[int, int]

    @classmethod
    def of(cls, path: Path) -> Stamp:
        stat = path.stat()
        return cls((stat.st_dev, stat.st_ino), stat.st_size, (stat.st_mtime_ns, stat.st_ctime_ns))


class Input(NamedTuple):
    """A photo, a video, a folder of frames, or a live source: a stream's address or a camera's number.

    name: its path from the folder that was given, or else its own name.
    stamps: of its file, or of each of its frames.
    """

    place: Path | str | int
    name: PurePath
    stamps: tuple[Stamp, ...] = ()

    @property
    def path(self) -> Path:
        """Of an input that is not live."""
        return Path(str(self.place))

    @property
    def is_live(self) -> bool:
        return not isinstance(self.place, Path)

    @property
    def is_repeatable(self) -> bool:
        """Whether it can be read again, as a camera, a stream or a pipe cannot."""
        return not self.is_live and not is_device(self.path)


def find_inputs(arguments: Sequence[str], videos: bool, report: Callable[[str], None]) -> list[Input]:
    """Each input once, in the order given, and in natural order within folders. Problems are reported."""
    found: dict[str, Input] = {}
    for argument in arguments:
        if is_address(argument) and not videos:
            report(f"{public_name(argument)}: align reads files; use facefit track for a stream")
            continue
        place = locate(argument) if videos else Path(argument)
        if not isinstance(place, Path):
            if len(arguments) > 1:
                raise FacefitError("a camera or stream must be the only input")
            return [Input(place, PurePath("live"))]
        for path, name in _expand(place, videos, report):
            try:
                stamps = tuple(map(Stamp.of, photos_in(path) if path.is_dir() else [path]))
                found.setdefault(full_path(path), Input(path, name, stamps))
            except OSError as error:
                report(explain(error))
    return list(found.values())


def full_path(place: Path | str | int) -> str:
    """The absolute path, without any "..". Links are not followed, so that they keep their names."""
    return os.path.abspath(str(place))  # noqa: PTH100


def _expand(path: Path, videos: bool, report: Callable[[str], None]) -> list[tuple[Path, PurePath]]:
    own_name = PurePath(PurePath(full_path(path)).name or "frames")
    if not os.path.isdir(path):  # noqa: PTH112  Path.is_dir can raise; the stamp reports that.
        if path.suffix.lower() not in (_STILL_ENDINGS if videos else VIDEO_ENDINGS):
            return [(path, own_name)]
        advice = (
            "a photo; use facefit align, or give the folder of frames"
            if videos
            else "a video; use facefit track"
        )
        report(f"{path}: this is named as {advice}")
        return []
    paths = list(_search(path, videos, report))
    if not paths:
        report(f"{path}: the folder holds no {'videos or frames' if videos else 'photos'}")
    return [(found, own_name if found == path else found.relative_to(path)) for found in paths]


def _search(top: Path, videos: bool, report: Callable[[str], None]) -> Iterator[Path]:
    """To `track`, a folder with photos and no video is a video's frames."""
    for folder, paths in walk(top, lambda error: report(explain(error))):
        photos = [path for path in paths if path.suffix.lower() in PHOTO_ENDINGS]
        if not videos:
            yield from photos
        elif clips := [
            path for path in paths if path.suffix.lower() in VIDEO_ENDINGS or is_animated_gif(path)
        ]:
            yield from clips
        elif photos:
            yield folder
