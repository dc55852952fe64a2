"""Frames from a video file, a folder of photos, a camera or a stream."""

import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from facefit.arrays import Pixels
from facefit.errors import FacefitError
from facefit.io.addresses import is_address, public_name
from facefit.io.folders import photos_in
from facefit.io.images.files import as_colour, as_picture, read_rgb
from facefit.io.video.planes import Planes
from facefit.picture import Picture

VideoLike = str | PathLike[str] | int

VIDEO_ENDINGS = frozenset(
    {".mp4", ".m4v", ".mov", ".qt", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".ogv", ".mxf"}
    | {".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts", ".dv", ".y4m", ".h264", ".h265", ".hevc", ".mjpeg"}
)
FOLDER_RATE = 30  # Frames a second, for a folder of photos.

_TOLERANCE = 1e-6  # Seconds. Times this close are the same.
_STREAM_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "rtp", "udp", "tcp", "srt")
_CAMERA = re.compile(r"(?:/dev/video)?(0|[1-9][0-9]{0,2})")  # 001 is a folder's name, as in 300-VW.


@dataclass(frozen=True, eq=False)
class VideoFrame:
    """One frame, as a player shows it.

    number: from 1, counting the frames that were not picked too.
    time: seconds from the first frame.
    rgb: gives (height, width, 3) pixels. Colour is converted only when this is called.
    origin: the first frame's time on the file's own clock, which its sound shares.
    offsets: what is added to that clock after each place where it has started over, as in joined files.
        A file's frames share this list, which grows as they are read.
    interval: the source's usual seconds from one frame to the next.
    planes: gives a copy of the frame as an encoder takes it, or None if it is not stored so.
    """

    number: int
    time: float
    picture: Picture
    rgb: Callable[[], Pixels] = field(repr=False)
    origin: float = 0.0
    offsets: Sequence[float] = ()
    interval: float = 1 / FOLDER_RATE
    planes: Callable[[], Planes | None] = field(default=lambda: None, repr=False)

    def without_pixels(self) -> VideoFrame:
        nothing = np.zeros((0, 0), np.uint8)
        return replace(self, picture=Picture(nothing), rgb=nothing.copy, planes=lambda: None)


@dataclass(frozen=True)
class _Selection:
    """Every `every`th frame of those from `start` up to, but not at, `end`."""

    start: float
    end: float
    every: int
    _seen: Iterator[int] = field(default_factory=count)

    def __post_init__(self) -> None:
        if not 0 <= self.start < self.end:
            raise FacefitError(f"start must be 0 or more, and before end, not {self.start} and {self.end}")
        if not isinstance(self.every, Integral) or self.every < 1:
            raise FacefitError(f"every must be a whole number from 1 up, not {self.every}")

    def has_begun(self, seconds: float) -> bool:
        return seconds >= self.start - _TOLERANCE

    def expect_begun(self, last: float) -> None:
        if not self.has_begun(last):
            raise FacefitError(f"there is no frame from {self.start:g} s on: the last is at {last:.2f} s")

    def takes(self, seconds: float) -> bool:
        """Ask once for each frame, in order."""
        return self.has_begun(seconds) and next(self._seen) % self.every == 0

    def is_over(self, seconds: float) -> bool:
        return seconds >= self.end - _TOLERANCE


def read_frames(
    source: VideoLike,
    start: float | None = None,
    end: float | None = None,
    every: int = 1,
    *,
    ahead: bool = True,
) -> Iterator[VideoFrame]:
    """The frames of a file, a folder of photos, a camera (by number) or a stream (by address).

    start, end: seconds from the first frame. A frame at `end` is left out.
    every: take the first of those frames, and then every so many.
    ahead: decode a file on other cores meanwhile. That costs more than it gains if they are busy.

    A video that is damaged or breaks off gives its good frames, and then raises `FacefitError`.
    """
    selection = _Selection(start or 0.0, math.inf if end is None else end, every)
    place = locate(source)
    if isinstance(place, int):
        frames = _from_camera(place, selection)
    elif isinstance(place, Path) and place.is_dir():
        frames = _from_folder(place, selection)
    else:
        frames = _from_container(place, selection, ahead)
    return _with_name_in_errors(source_name(place), frames)


def count_frames(
    source: VideoLike, start: float | None = None, end: float | None = None, every: int = 1
) -> int | None:
    """About how many frames `read_frames` gives, from the header alone; None if that does not say."""
    place = locate(source)
    if not isinstance(place, Path):
        return None
    if place.is_dir():
        total = len(photos_in(place))
        seconds = total / FOLDER_RATE
    elif place.is_file():
        from facefit.io.video.containers import declared_length

        total, seconds = declared_length(place)
    else:
        return None
    if not total or not seconds:
        return None
    share = (min(seconds, math.inf if end is None else end) - (start or 0)) / seconds
    return max(math.ceil(round(total * share) / every), 0)


def locate(source: VideoLike) -> Path | str | int:
    """A file or folder as a `Path`, a stream as its address, or a camera as its number.

    A number as text is a camera's unless a file has that name. A relative `Path` is never a camera.
    """
    if isinstance(source, int):
        return source
    if is_address(source):
        scheme, _, rest = str(source).partition("://")
        if scheme.lower() not in _STREAM_SCHEMES:
            known = ", ".join(_STREAM_SCHEMES)
            raise FacefitError(
                f"{public_name(str(source))}: a stream's address must start with one of {known}"
            )
        return f"{scheme.lower()}://{rest}"
    path = Path(source)
    camera = _CAMERA.fullmatch(str(source)) if isinstance(source, str) or path.is_absolute() else None
    return int(camera[1]) if camera and not path.is_file() and not path.is_dir() else path


def source_name(source: VideoLike) -> str:
    """What to call a source in tables and messages. An address keeps only its host."""
    place = locate(source)
    if isinstance(place, int):
        return f"camera {place}"
    return public_name(place) if isinstance(place, str) else str(place)


def _with_name_in_errors(name: str, frames: Iterator[VideoFrame]) -> Iterator[VideoFrame]:
    try:
        yield from frames
    except FacefitError as error:
        # Not chained, because FFmpeg's own error quotes an address with its password.
        raise FacefitError(f"{name}: {error}") from None


def _from_container(place: Path | str, selection: _Selection, ahead: bool) -> Iterator[VideoFrame]:
    from facefit.io.video.containers import find_seek_point, open_container
    from facefit.io.video.decoder import Decoder
    from facefit.io.video.display import Display

    path = place if isinstance(place, Path) and place.is_file() else None  # A pipe can be read only once.
    start = selection.start - _TOLERANCE
    seek_point = find_seek_point(path, start) if path and start > 0 else None
    n_skipped, counted_from, number, origin = seek_point or (0, -math.inf, 0, None)
    with open_container(place) as container:
        decoder, display = Decoder(container, path, ahead), None
        for frame, clock in decoder.frames(n_skipped):
            display = display or Display(decoder.stream, frame)
            origin = clock if origin is None else origin
            seconds = round(clock - origin, 9)
            if selection.is_over(seconds):
                return
            number += clock >= counted_from - _TOLERANCE
            if selection.takes(seconds):
                picture = Picture(display.grey(frame))
                rgb, planes = partial(display.rgb, frame), partial(display.planes, frame)
                yield VideoFrame(
                    number, seconds, picture, rgb, origin, decoder.offsets, decoder.interval, planes
                )
    if display is None:
        raise FacefitError("it holds no frame that can be decoded")
    if decoder.fault:
        raise FacefitError(f"{decoder.fault} after frame {number}, at {seconds:.2f} s")
    selection.expect_begun(seconds)


def _from_folder(folder: Path, selection: _Selection) -> Iterator[VideoFrame]:
    photos = photos_in(folder)
    if not photos:
        raise FacefitError("the folder holds no photos")
    faults = []
    for index, path in enumerate(photos):
        seconds = index / FOLDER_RATE
        if selection.is_over(seconds):
            break
        if selection.takes(seconds):
            try:
                picture = as_picture(path)
            except FacefitError as error:
                faults.append(str(error))
            else:
                yield VideoFrame(index + 1, seconds, picture, partial(read_rgb, path))
    if faults:
        count = "a frame was" if len(faults) == 1 else f"{len(faults):,} frames were"
        raise FacefitError(f"{count} passed over, from {faults[0]}")
    selection.expect_begun(seconds)


def _from_camera(index: int, selection: _Selection) -> Iterator[VideoFrame]:
    camera = cv2.VideoCapture(index)
    try:
        if not camera.isOpened():
            raise FacefitError("there is no such camera, or it is in use or not allowed")
        origin = None
        for number in count(1):
            bgr: Any
            delivered, bgr = camera.read()
            if not delivered:
                raise FacefitError(f"it stopped after {number - 1} frames")
            now = time.perf_counter()
            origin = origin or now
            if selection.is_over(now - origin):
                return
            if selection.takes(now - origin):
                picture = Picture(bgr, bgr=True)
                yield VideoFrame(number, now - origin, picture, partial(as_colour, picture))
    finally:
        camera.release()
