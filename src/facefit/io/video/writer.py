"""Drawn frames written as a video, with the source's timing and sound."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from facefit.arrays import Pixels
from facefit.errors import FacefitError
from facefit.io.atomic import replacing
from facefit.io.video.planes import BT709, Placement, Planes
from facefit.io.video.reader import VideoFrame, VideoLike
from facefit.io.video.sound import Bookmark, Sound, open_sound

# The fastest preset, with those few tools back on that shrink the file most for their time.
_H264 = "libx264", {"preset": "ultrafast", "crf": "22", "x264-params": "cabac=1:deblock=0,0:subme=1:8x8dct=1"}
_VP9 = (
    "libvpx-vp9",
    {"deadline": "realtime", "cpu-used": "8", "crf": "30", "b": "0", "row-mt": "1", "lag-in-frames": "0"},
)
# For each ending: the video codec, and the sound codecs that are copied. Other sound becomes the first.
_CODECS = {
    ".mp4": (_H264, ("aac", "mp3")),
    ".mov": (_H264, ("aac",)),
    ".mkv": (_H264, ("aac", "mp3", "opus", "vorbis", "flac", "ac3")),
    ".webm": (_VP9, ("libopus", "opus", "vorbis")),
}
WRITTEN_VIDEO_ENDINGS = frozenset(_CODECS)
_FEWEST_TICKS = 90_000  # In a second.


class VideoWriter:
    """Writes frames of `source` to `path`, in a `with` block. The file appears if the block ends well.

    The video starts at the first frame written, and has its size. The sound of a file is carried over.
    crf: the encoder's rate factor, if not the usual one. Lower is better.
    bookmark: where to find the source's sound, from a `SoundFinder`.
    """

    def __init__(
        self, path: Path, source: VideoLike, crf: int | None = None, bookmark: Bookmark | None = None
    ) -> None:
        if path.suffix.lower() not in _CODECS:
            raise FacefitError(f"{path}: a video's name must end in {', '.join(_CODECS)}")
        self._path, self._source, self._bookmark = path, source, bookmark
        self._open, self._quality = ExitStack(), {} if crf is None else {"crf": str(crf)}
        self._first: VideoFrame | None = None
        self._sound: Sound | None = None
        self._form: tuple[tuple[int, int], int] | None = None  # The size and the colour space.
        self._last = -1.0

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        with self._discarding_on_error():
            self._open.__exit__(kind, error, trace)

    def write(self, frame: VideoFrame, paint: Callable[[Planes, Placement], None] | None = None) -> None:
        """Add a frame at its time. paint: draws on it first, and is told where in the video it lies."""
        with self._discarding_on_error():
            self._write(frame, paint)

    def discard(self) -> None:
        """Leave no file, unless it is finished already."""
        self.__exit__(InterruptedError, InterruptedError(), None)

    @contextmanager
    def _discarding_on_error(self) -> Iterator[None]:
        """Drop the draft at FFmpeg's first error, so that a caller who carries on gets no broken file."""
        try:
            yield
        except av.FFmpegError as error:
            with suppress(av.FFmpegError):
                self._open.__exit__(type(error), error, None)
            if isinstance(error, OSError):
                raise OSError(error.errno, error.strerror, str(self._path)) from error
            raise FacefitError(f"{self._path}: the video cannot be written: {error.strerror}") from error

    def _write(self, frame: VideoFrame, paint: Callable[[Planes, Placement], None] | None) -> None:
        planes, placement = self._fitted(frame)
        if self._first is None:
            self._first = frame.without_pixels()
            self._begin(frame, planes)
        if paint:
            paint(planes, placement)
        self._last = max(frame.time - self._first.time, self._last + self._tick)
        picture = av.VideoFrame.from_numpy_buffer(planes.pixels, "yuv420p")
        picture.pts, picture.time_base = round(self._last / self._tick), self._tick
        self._mux(self._stream.encode(picture))
        if self._sound:
            self._sound.carry(until=self._last)

    def _fitted(self, frame: VideoFrame) -> tuple[Planes, Placement]:
        """The frame in the video's size and colour space, which are the first frame's."""
        planes = frame.planes()
        if planes and self._form in (None, (planes.size, planes.colour_space)):
            return planes, Placement()
        rgb = frame.rgb()
        height, width = rgb.shape[:2]
        # Players want colour at half size, and so even sides.
        size, colour_space = self._form or ((width + width % 2, height + height % 2), BT709)
        fitted, placement = _fit(rgb, *size)
        return Planes.from_rgb(fitted, colour_space), placement

    def _begin(self, frame: VideoFrame, planes: Planes) -> None:
        self._form, self._interval = (planes.size, planes.colour_space), frame.interval
        rate = Fraction(1 / frame.interval).limit_denominator(1001)
        # A frame lasts a whole number of ticks, so that a constant rate is exactly that.
        self._tick = Fraction(1, rate.numerator * math.ceil(_FEWEST_TICKS / rate.numerator))
        (codec, options), sound_codecs = _CODECS[self._path.suffix.lower()]
        draft = self._open.enter_context(replacing(self._path))
        self._output = self._open.enter_context(av.open(f"file:{draft}", "w"))
        self._stream: Any = self._output.add_stream(codec, rate, options=options | self._quality)
        coder: Any = self._stream.codec_context
        coder.width, coder.height = planes.size
        coder.pix_fmt, coder.time_base = "yuv420p", self._tick
        coder.thread_type = "SLICE"  # Threads that each take a frame would each keep several in memory.
        coder.colorspace, coder.color_range = planes.colour_space, ColorRange.MPEG
        if reader := open_sound(self._source, frame, self._bookmark):
            self._open.callback(reader.close)
            self._sound = Sound(reader, self._output, sound_codecs, frame.origin + frame.time)
        self._open.push(self._finish)

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            packet.duration = round(self._interval / self._tick)  # The last frame has no next one to end it.
            self._output.mux(packet)

    def _finish(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self._mux(self._stream.encode())
            if self._sound:
                self._sound.finish(self._last + self._interval)


def _fit(rgb: Any, width: int, height: int) -> tuple[Pixels, Placement]:
    """Pad to the size by repeating the edge, or, after a change of size, scale and add black bars."""
    border, scale = cv2.BORDER_REPLICATE, 1.0
    if not (0 <= height - rgb.shape[0] <= 1 and 0 <= width - rgb.shape[1] <= 1):
        scale = min(width / rgb.shape[1], height / rgb.shape[0])
        size = max(round(rgb.shape[1] * scale), 1), max(round(rgb.shape[0] * scale), 1)
        rgb, border = cv2.resize(rgb, size), cv2.BORDER_CONSTANT
    down, across = height - rgb.shape[0], width - rgb.shape[1]
    if down or across:
        rgb = cv2.copyMakeBorder(rgb, down // 2, down - down // 2, across // 2, across - across // 2, border)
    return np.asarray(rgb), Placement(scale, across // 2, down // 2)
