"""A file's sound, carried over into a video that is being written."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer, OutputContainer

_RATE = 48_000
_PRE_ROLL = 1.0  # Seconds that a decoder gets before the start, since packets depend on those before them.
_MIN_GAP = 0.15  # Seconds. Timestamps are rough, so sound runs on unless they jump this far.


class Sound:
    """Carries the first sound stream over, from `start` on the source's clock.

    codecs: those that are copied as they are. Any other is converted to the first.
    """

    def __init__(
        self, source: InputContainer, output: OutputContainer, codecs: tuple[str, ...], start: float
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
        self._packets = _from_time(start, 0 if self._copied else _PRE_ROLL, source.demux(stream))
        self._next = next(self._packets, None)

    def carry(self, until: float) -> None:
        """Write the sound up to `until` seconds from the start."""
        while self._next is not None and self._next.pts * self._next.time_base < until:
            packet, self._next = self._next, next(self._packets, None)
            if self._copied:
                packet.stream = self._stream
                with suppress(av.InvalidDataError):  # A damaged packet leaves a gap.
                    self._output.mux(packet)
            else:
                self._convert(packet)

    def finish(self) -> None:
        if not self._copied:
            self._output.mux(self._stream.encode())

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


def _from_time(start: float, lead: float, packets: Iterator[av.Packet]) -> Iterator[Any]:
    """The packets from `lead` before `start` on, timed from `start`. Any that step back are left out."""
    last = None
    with suppress(av.FFmpegError):  # Reading the frames reports a break.
        for packet in packets:
            if packet.pts is not None and not packet.is_corrupt:
                stamp = packet.pts - round(start / packet.time_base)
                if stamp * packet.time_base >= -lead and (last is None or stamp > last):
                    last = packet.pts = packet.dts = stamp
                    yield packet
