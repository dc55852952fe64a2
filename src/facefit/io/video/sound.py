"""A file's sound, carried over into a video that is being written."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer, OutputContainer

from facefit.io.video.containers import format_name

_RATE = 48_000
_PRE_ROLL = 1.0  # Seconds that a decoder gets before the start, since packets depend on those before them.
_MIN_GAP = 0.15  # Seconds. Timestamps are rough, so sound runs on unless they jump this far.
_MAX_WAIT = 5.0  # Seconds by which the sound of a joined file's part may end before its frames.


class Sound:
    """Carries the first sound stream over, from `start` on the source's clock.

    codecs: those that are copied as they are. Any other is converted to the first.
    offsets: those of the source's `VideoFrame`s.
    """

    def __init__(
        self,
        source: InputContainer,
        output: OutputContainer,
        codecs: tuple[str, ...],
        start: float,
        offsets: Sequence[float],
    ) -> None:
        stream = source.streams.audio[0]
        self._output = output
        self._copied = stream.codec_context.codec.canonical_name in codecs
        self._stream: Any
        if self._copied:
            self._stream = output.add_stream_from_template(stream)
        else:
            self._stream = output.add_stream(codecs[0], _RATE, layout="stereo")
        self._resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}
        self._due: int | None = None  # The next converted sample's time.
        # Each track's crops carry the sound from their own start. Other formats' clocks may start over.
        if start > 2 * _PRE_ROLL and format_name(source) in ("mov", "matroska"):
            with suppress(av.FFmpegError):
                source.seek(int((start - 2 * _PRE_ROLL) * av.time_base))
        self._packets = _timed_packets(source.demux(stream))
        self._next = next(self._packets, None)
        self._start, self._last = start, -math.inf  # The latest packet's time, from the start.
        self._offset, self._offsets = 0.0, offsets

    def carry(self, until: float, wait: float = _MAX_WAIT) -> None:
        """Write the sound up to `until` seconds from the start.

        Where the sound steps back, it takes the offset that the frames take there, and so stays in step.
        If they take none within `wait` seconds, the packets that step back are left out.
        """
        while (packet := self._next) is not None:
            seconds = packet.pts * float(packet.time_base) - self._start
            if seconds + self._offset < self._last - _MIN_GAP:
                offset = min([self._offset, *self._offsets], key=lambda one: abs(seconds + one - self._last))
                if offset == self._offset and until < self._last + wait:
                    return
                self._offset = offset
            stamp = packet.pts + round((self._offset - self._start) / packet.time_base)
            if (time := stamp * float(packet.time_base)) >= until:
                return
            self._next = next(self._packets, None)
            if time > self._last:
                self._last, packet.pts, packet.dts = time, stamp, stamp
                self._write(packet)

    def finish(self, until: float) -> None:
        self.carry(until, wait=-math.inf)
        if not self._copied:
            self._output.mux(self._stream.encode())

    def _write(self, packet: Any) -> None:
        if self._copied and self._last >= 0:
            packet.stream = self._stream
            with suppress(av.InvalidDataError):  # A damaged packet leaves a gap.
                self._output.mux(packet)
        elif not self._copied and self._last >= -_PRE_ROLL:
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


def _timed_packets(packets: Iterator[av.Packet]) -> Iterator[Any]:
    with suppress(av.FFmpegError):  # Reading the frames reports a break.
        yield from (packet for packet in packets if packet.pts is not None and not packet.is_corrupt)
