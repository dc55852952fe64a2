"""Finding the photo or clip that a label belongs to."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path, PureWindowsPath

from facefit.errors import FacefitError
from facefit.io.folders import normal_forms, photos_in, walk
from facefit.io.images.decoder import photo_size
from facefit.io.images.files import PHOTO_ENDINGS
from facefit.io.video.reader import VIDEO_ENDINGS, read_frames

ByName = dict[str, list[Path]]


def is_clip(path: Path) -> bool:
    """A video file, or a folder of frames."""
    return path.suffix.lower() in VIDEO_ENDINGS or (not _is_photo(path) and path.is_dir())


def files_under(folder: Path, on_error: Callable[[OSError], None] | None = None) -> Iterator[Path]:
    return chain.from_iterable(files for _, files in walk(folder, on_error))


class Sources:
    """The photos and clips around a set of label files. folders: where else the user said to look."""

    def __init__(self, folders: Sequence[Path] = ()) -> None:
        self._folders = folders
        self._listings: dict[Path, ByName] = {}
        self._named: dict[tuple[Path, str], Path] = {}
        self._clips: dict[Path, Path | None] = {}
        self._sizes: dict[Path, tuple[int, int]] = {}

    def named_in(self, label_file: Path, name: str) -> Path:
        """The file that `label_file` calls `name`."""
        if not name:
            raise FacefitError("it names no photo or clip")
        if (label_file, name) not in self._named:
            found = next(filter(os.path.exists, self._places(label_file, name)), None)
            matches = [_tidy(found)] if found else self._namesakes(label_file, name)
            if not matches:
                raise FacefitError(f"the photo or clip {name!r} is missing")
            self._named[label_file, name] = _only(matches)
        return self._named[label_file, name]

    def namesake(self, label_file: Path) -> Path:
        """The file that shares `label_file`'s name: a.jpg for a.pts, a.jpg.pts or, failing those, a_1.pts."""
        for name in (label_file.stem, re.sub(r"_\d+$", "", label_file.stem)):
            if matches := self._namesakes(label_file, name):
                return _only(matches)
        hint = "" if self._candidates(label_file) else "; if it is in another folder, give that folder too"
        raise FacefitError(f"its photo or clip is missing{hint}")

    def clip_of(self, folder: Path) -> Path | None:
        """The clip of a 300-VW folder: the one in it, or else one of the folder's name."""
        if folder not in self._clips:
            inside = self._listing(folder)
            clips = (
                _clips(inside.get("vid", []))
                or _clips(chain.from_iterable(inside.values()))
                or _clips(self._listing(folder / "..").get(folder.resolve().name, []))
                or _clips(self._everywhere.get(folder.resolve().name, []))
                or _clips(path for path in self._folders if path.name == folder.name and photos_in(path))
            )
            self._clips[folder] = _only(clips) if clips else None
        return self._clips[folder]

    def size(self, source: Path) -> tuple[int, int]:
        """Width and height, as a viewer shows them."""
        if source not in self._sizes:
            self._sizes[source] = _clip_size(source) if is_clip(source) else photo_size(source)
        return self._sizes[source]

    def _places(self, label_file: Path, name: str) -> Iterator[Path]:
        here, written = label_file.parent, PureWindowsPath(name)  # It takes either kind of slash.
        yield here / name
        for folder in (here, Path(), here / "images", here / ".." / "images", here / "..", *self._folders):
            yield from (folder / spelling for spelling in normal_forms(written.as_posix()))
        if written.anchor:  # A full path from another machine: its tail may still hold.
            for start in range(1, len(written.parts)):
                yield from (here / spelling for spelling in normal_forms("/".join(written.parts[start:])))

    def _namesakes(self, label_file: Path, name: str) -> list[Path] | None:
        return next(filter(None, map(self._candidates(label_file).get, normal_forms(name))), None)

    def _candidates(self, label_file: Path) -> ByName:
        """Labels kept beside their photos are never matched to a photo of the same name somewhere else."""
        return self._listing(label_file.parent) or self._everywhere

    def _listing(self, folder: Path) -> ByName:
        if folder not in self._listings:
            self._listings[folder] = _by_name(sorted(folder.iterdir()))
        return self._listings[folder]

    @cached_property
    def _everywhere(self) -> ByName:
        return _by_name(sorted({_tidy(path) for folder in self._folders for path in files_under(folder)}))


def _is_photo(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_ENDINGS


def _clips(paths: Iterable[Path]) -> list[Path]:
    return sorted({_tidy(path) for path in paths if is_clip(path)})


def _tidy(path: Path) -> Path:
    return path.resolve() if ".." in path.parts else path


def _by_name(paths: Sequence[Path]) -> ByName:
    names: ByName = defaultdict(list)
    for path in paths:
        if _is_photo(path) or path.suffix.lower() in VIDEO_ENDINGS:
            names[path.stem].append(path)
            names[path.name].append(path)
    return names


def _only(matches: Sequence[Path]) -> Path:
    if len(matches) > 1:
        raise FacefitError(f"it could belong to {matches[0]} or to {matches[1]}; rename or move one of them")
    return matches[0]


def _clip_size(clip: Path) -> tuple[int, int]:
    picture = next(read_frames(clip, ahead=False)).picture
    return picture.width, picture.height
