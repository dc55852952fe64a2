"""Drawn frames written as a video, with the source's timing and sound."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from facefit.arrays import Pixels
from facefit.errors import FacefitError
from facefit.io.atomic import replacing
from facefit.io.video.containers import open_container, usual_interval, video_stream
from facefit.io.video.reader import FOLDER_RATE, VideoFrame, VideoLike, locate
from facefit.io.video.sound import Sound
from facefit.picture import halve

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
_TICK = Fraction(1, 90_000)
# From R, G, B and 1 to Y, Cb and Cr, by BT.709, in the limited range.
_BT709 = np.array(
    [[0.18259, 0.61423, 0.06201, 16], [-0.10064, -0.33857, 0.43921, 128], [0.43921, -0.39894, -0.04027, 128]]
)


class VideoWriter:
    """Writes frames of `source` to `path`, in a `with` block. The file appears if the block ends well.

    The video starts at the first frame written, and has its size. The sound of a file is carried over.
    crf: the encoder's rate factor, if not the usual one. Lower is better.
    """

    def __init__(self, path: Path, source: VideoLike, crf: int | None = None) -> None:
        if path.suffix.lower() not in _CODECS:
            raise FacefitError(f"{path}: a video's name must end in {', '.join(_CODECS)}")
        self._path, self._source = path, locate(source)
        self._open, self._quality = ExitStack(), {} if crf is None else {"crf": str(crf)}
        self._first: VideoFrame | None = None
        self._sound: Sound | None = None
        self._interval, self._last = 1 / FOLDER_RATE, -1.0

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        with self._discarding_on_error():
            self._open.__exit__(kind, error, trace)

    def write(self, frame: VideoFrame, rgb: Pixels) -> None:
        """Add (height, width, 3) pixels at `frame`'s time."""
        with self._discarding_on_error():
            self._write(frame, rgb)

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

    def _write(self, frame: VideoFrame, rgb: Pixels) -> None:
        if self._first is None:
            self._first = frame
            self._begin(frame, rgb)
        self._last = max(frame.time - self._first.time, self._last + _TICK)
        fitted = _fit(rgb, self._stream.codec_context.width, self._stream.codec_context.height)
        picture = av.VideoFrame.from_numpy_buffer(_to_yuv420(fitted), "yuv420p")
        picture.pts, picture.time_base = round(self._last / _TICK), _TICK
        self._mux(self._stream.encode(picture))
        if self._sound:
            self._sound.carry(until=self._last)

    def _begin(self, frame: VideoFrame, rgb: Pixels) -> None:
        source = None
        if isinstance(self._source, Path) and self._source.is_file():
            source = self._open.enter_context(open_container(self._source))
            self._interval = usual_interval(video_stream(source))
        (codec, options), sound_codecs = _CODECS[self._path.suffix.lower()]
        draft = self._open.enter_context(replacing(self._path))
        self._output = self._open.enter_context(av.open(f"file:{draft}", "w"))
        rate = Fraction(1 / self._interval).limit_denominator(1001)
        self._stream: Any = self._output.add_stream(codec, rate, options=options | self._quality)
        coder: Any = self._stream.codec_context
        # Players want colour at half size, and so even sides.
        coder.height, coder.width = (side + side % 2 for side in rgb.shape[:2])
        coder.pix_fmt, coder.time_base = "yuv420p", _TICK
        coder.thread_type = "SLICE"  # Threads that each take a frame would each keep several in memory.
        coder.colorspace, coder.color_range = Colorspace.ITU709, ColorRange.MPEG
        if source and source.streams.audio and source.streams.audio[0].codec_context:
            self._sound = Sound(source, self._output, sound_codecs, frame.origin + frame.time, frame.offsets)
        self._open.push(self._finish)

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            packet.duration = round(self._interval / _TICK)  # The last frame has no next one to end it.
            self._output.mux(packet)

    def _finish(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self._mux(self._stream.encode())
            if self._sound:
                self._sound.finish(self._last + self._interval)


def _to_yuv420(rgb: Pixels) -> Pixels:
    """(1.5 * height, width): the three planes, one after another. FFmpeg takes twice as long to make them."""
    yuv: Any = cv2.transform(rgb, _BT709)
    _, *chroma = cv2.split(halve(yuv))
    return np.concatenate([cv2.extractChannel(yuv, 0), *chroma], axis=None).reshape(-1, rgb.shape[1])


def _fit(rgb: Any, width: int, height: int) -> Pixels:
    """Pad to the size by repeating the edge, or, after a change of size, scale and add black bars."""
    border = cv2.BORDER_REPLICATE
    if not (0 <= height - rgb.shape[0] <= 1 and 0 <= width - rgb.shape[1] <= 1):
        scale = min(width / rgb.shape[1], height / rgb.shape[0])
        size = max(round(rgb.shape[1] * scale), 1), max(round(rgb.shape[0] * scale), 1)
        rgb, border = cv2.resize(rgb, size), cv2.BORDER_CONSTANT
    down, across = height - rgb.shape[0], width - rgb.shape[1]
    if down or across:
        rgb = cv2.copyMakeBorder(rgb, down // 2, down - down // 2, across // 2, across - across // 2, border)
    return np.asarray(rgb)
