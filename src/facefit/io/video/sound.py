"""A file's sound, carried over into a video that is being written."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.container import InputContainer, OutputContainer

from facefit.io.video.containers import format_name, open_container
from facefit.io.video.reader import VideoFrame, VideoLike, locate

_RATE = 48_000
_PRE_ROLL = 1.0  # Seconds that a decoder gets before the start, since packets depend on those before them.
_MIN_GAP = 0.15  # Seconds. Timestamps are rough, so sound runs on unless they jump this far.
_MAX_WAIT = 5.0  # Seconds by which the sound of a joined file's part may end before its frames.
_LEAD = 2.0  # Seconds before its start from which a video's sound is read.
# These have no index, and their clocks may start over, so a time does not lead to one place in them.
_UNINDEXED_FORMATS = ("mpegts", "mpeg")
_CLOCK_TURN = 2**33 / 90_000  # Seconds after which their timestamps wrap around.


class Bookmark(NamedTuple):
    """A packet of sound: its byte in the file, its time on the frames' clock, and that less its own time."""

    position: int
    time: float
    offset: float


class SoundReader:
    """The packets of a file's first sound stream, on the frames' clock, which never starts over.

    offsets: those of the source's `VideoFrame`s. bookmark: that of the first packet, if it is known.
    """

    def __init__(self, source: InputContainer, offsets: Sequence[float], bookmark: Bookmark | None) -> None:
        self.stream, self.bookmark, self.close = source.streams.audio[0], bookmark, source.close
        self.has_index = format_name(source) not in _UNINDEXED_FORMATS
        self._packets = _timed_packets(source.demux(self.stream))
        self._next = next(self._packets, None)
        self._last, self._offset, self._offsets = -math.inf, 0.0, offsets
        if bookmark and self._next is not None:
            # FFmpeg counts the clock's turns from where it began to read.
            n_turns = round((bookmark.time - bookmark.offset - _seconds(self._next)) / _CLOCK_TURN)
            self._offset = bookmark.offset + n_turns * _CLOCK_TURN

    def read(self, until: float, wait: float = _MAX_WAIT) -> Iterator[tuple[Any, float]]:
        """Each further packet before `until`, with its time.

        Where the sound steps back, it takes the offset that the frames take there, and so stays in step.
        If they take none within `wait` seconds, the packets that step back are left out.
        """
        while (packet := self._next) is not None:
            seconds = _seconds(packet)
            if seconds + self._offset < self._last - _MIN_GAP:
                offset = min([self._offset, *self._offsets], key=lambda one: abs(seconds + one - self._last))
                if offset == self._offset and until < self._last + wait:
                    return
                self._offset = offset
            if (time := seconds + self._offset) >= until:
                return
            self._next = next(self._packets, None)
            if time > self._last:
                self._last = time
                if packet.pos is not None:
                    self.bookmark = Bookmark(packet.pos, time, self._offset)
                yield packet, time


def open_sound(source: VideoLike, first: VideoFrame, bookmark: Bookmark | None = None) -> SoundReader | None:
    """The sound from a little before the frame `first`; None unless the source is a file that has some."""
    place = locate(source)
    if not (isinstance(place, Path) and place.is_file()):
        return None
    container = open_container(place, bookmark.position if bookmark else 0)
    if not (container.streams.audio and container.streams.audio[0].codec_context):
        container.close()
        return None
    if first.time > _LEAD and format_name(container) not in _UNINDEXED_FORMATS:
        with suppress(av.FFmpegError):
            container.seek(int((first.origin + first.time - _LEAD) * av.time_base))
    return SoundReader(container, first.offsets, bookmark)


class SoundFinder:
    """Reads once through the sound of a file with no index, so that its many clips need not each do so."""

    def __init__(self, source: VideoLike) -> None:
        self._source, self._is_opened = source, False
        self._reader: SoundReader | None = None

    def bookmark(self, first: VideoFrame) -> Bookmark | None:
        """For a video that starts with this frame. Ask in the order of the frames."""
        if not self._is_opened:
            self._is_opened, self._reader = True, open_sound(self._source, first)
        if not self._reader or self._reader.has_index:
            return None
        for _ in self._reader.read(until=first.origin + first.time - _LEAD):
            pass
        return self._reader.bookmark

    def close(self) -> None:
        if self._reader:
            self._reader.close()


class Sound:
    """Carries a reader's sound over, from `start` on its clock.

    codecs: those that are copied as they are. Any other is converted to the first.
    """

    def __init__(
        self, reader: SoundReader, output: OutputContainer, codecs: tuple[str, ...], start: float
    ) -> None:
        self._reader, self._output, self._start = reader, output, start
        self._copied = reader.stream.codec_context.codec.canonical_name in codecs
        self._stream: Any
        if self._copied:
            self._stream = output.add_stream_from_template(reader.stream)
        else:
            self._stream = output.add_stream(codecs[0], _RATE, layout="stereo")
        self._resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}
        self._due: int | None = None  # The next converted sample's time.

    def carry(self, until: float, wait: float = _MAX_WAIT) -> None:
        """Write the sound up to `until` seconds from the start."""
        for packet, time in self._reader.read(self._start + until, wait):
            packet.pts = packet.dts = round((time - self._start) / packet.time_base)
            self._write(packet)

    def finish(self, until: float) -> None:
        self.carry(until, wait=-math.inf)
        if not self._copied:
            self._output.mux(self._stream.encode())

    def _write(self, packet: Any) -> None:
        if self._copied and packet.pts >= 0:
            packet.stream = self._stream
            with suppress(av.InvalidDataError):  # A damaged packet leaves a gap.
                self._output.mux(packet)
        elif not self._copied and _seconds(packet) >= -_PRE_ROLL:
            self._convert(packet)

    def _convert(self, packet: Any) -> None:
        try:
            decoded = packet.decode()
        except av.FFmpegError:
            return
        for block in decoded:
            stamp = round((packet.pts if block.pts is None else block.pts) * packet.time_base * _RATE)
            due = stamp if self._due is None or stamp > self._due + _MIN_GAP * _RATE else self._due
            for samples in self._resample(block):
                if due >= 0:
                    samples.pts, samples.time_base = due, Fraction(1, _RATE)
                    self._output.mux(self._stream.encode(samples))
                due += samples.samples
            self._due = due

    def _resample(self, block: av.AudioFrame) -> list[av.AudioFrame]:
        # A broadcast may change its channels midway, and a resampler takes only one kind.
        kind = block.format.name, block.layout.name, block.rate
        if kind not in self._resamplers:
            self._resamplers[kind] = av.AudioResampler("fltp", "stereo", _RATE)
        block.pts = None
        return self._resamplers[kind].resample(block)


def _seconds(packet: Any) -> float:
    return float(packet.pts * float(packet.time_base))


def _timed_packets(packets: Iterator[av.Packet]) -> Iterator[Any]:
    with suppress(av.FFmpegError):  # Reading the frames reports a break.
        yield from (packet for packet in packets if packet.pts is not None and not packet.is_corrupt)
