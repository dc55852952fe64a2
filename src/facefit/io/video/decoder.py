"""Decoding a video to its true end, with a time for each frame."""

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from facefit.io.video.containers import (
    declared_seconds,
    format_name,
    is_short_matroska,
    silence_since,
    usual_interval,
    video_stream,
)
from facefit.io.video.timestamps import LOOKAHEAD, rising_times

_BREAKS_OFF = "the video breaks off"
_DAMAGED = "damaged frames were passed over; the video ends"


class Decoder:
    """Decodes the video of a container. Damage does not stop it: afterwards, `fault` says what was wrong.

    path: the container's file, or None for a stream or a pipe.
    ahead: decode in threads, some frames ahead. A stream never is, because that would delay it.
    """

    def __init__(self, container: InputContainer, path: Path | None, ahead: bool) -> None:
        self.stream = video_stream(container)
        self.interval = usual_interval(self.stream)
        self.fault: str | None = None
        self.offsets: list[float] = []  # As in `VideoFrame`.
        self._silence: str | None = None
        self._container, self._path, self._format = container, path, format_name(container)
        self._tick = float(self.stream.time_base or 0)
        self.stream.codec_context.thread_type = "AUTO" if ahead and path else "NONE"

    def frames(self, n_skipped: int = 0) -> Iterator[tuple[av.VideoFrame, float]]:
        """Each frame after `n_skipped` packets, and its time on the container's clock, which always rises."""
        frames = self._decode_all(islice(self._packets(), n_skipped, None))
        stamped = ((f, None if (stamp := self._stamp(f)) is None else stamp * self._tick) for f in frames)
        # Looking far ahead would delay a live stream, and only B-frames put timestamps far out of order.
        lookahead = LOOKAHEAD if self._path or self.stream.codec_context.has_b_frames else 1
        return rising_times(stamped, self.interval, lookahead, self.offsets.append)

    def _stamp(self, frame: av.VideoFrame) -> int | None:
        # These two formats store only the order of decoding, and FFmpeg's guess at the rest is shuffled.
        return frame.dts if self._format in ("avi", "asf") else frame.pts

    def _decode_all(self, packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
        last, begun, corrupt = None, False, None
        for last in packets:
            for frame in self._decode(last, begun):
                begun, corrupt = True, frame.pts if frame.is_corrupt else corrupt
                yield frame
        held = self._decode(None, begun)
        if last is not None:
            # A format that declares no length shows a break only by a last frame that had to be concealed.
            if last.pts is not None and last.pts in (corrupt, *(f.pts for f in held if f.is_corrupt)):
                self.fault = _BREAKS_OFF
            # After a break, a frame that was sent ahead of its turn may have lost the ones before it.
            if self.fault == _BREAKS_OFF and last.dts is not None:
                held = [f for f in held if (stamp := self._stamp(f)) is not None and stamp <= last.dts]
        yield from held
        self.fault = self._silence or self.fault

    def _decode(self, packet: av.Packet | None, begun: bool) -> list[av.VideoFrame]:
        try:
            return self.stream.decode(packet)
        except MemoryError:  # PyAV's is an FFmpegError too.
            raise
        except av.FFmpegError:
            if begun:  # A recording of a broadcast starts with packets that nothing can decode.
                self.fault = self.fault or _DAMAGED
            return []

    def _packets(self) -> Iterator[av.Packet]:
        """The video's packets, without a last one that is incomplete."""
        # These two formats declare only the length of the whole file, which may be its sound's.
        streams = list(self._container.streams) if self._format in ("asf", "flv") else [self.stream]
        reached, incomplete = 0.0, None
        try:
            for packet in self._demux(streams):
                ticks = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                reached = max(reached, ticks * float(packet.time_base))
                if packet.stream_index != self.stream.index:
                    continue
                if incomplete is not None:
                    yield incomplete
                incomplete = packet if packet.is_corrupt else None
                if incomplete is None:
                    yield packet
        except MemoryError:
            raise
        except av.FFmpegError:
            self.fault = _BREAKS_OFF
        if incomplete is not None or self._ends_early(reached):
            self.fault = _BREAKS_OFF

    def _demux(self, streams: list[Any]) -> Iterator[av.Packet]:
        """The packets that hold data, until a stream falls silent."""
        packets = self._container.demux(streams)
        while not self._silence:
            began = time.monotonic()
            try:
                packet = next(packets, None)
            finally:
                self._silence = silence_since(began, self._container.name)
            if packet is None:
                return
            if packet.size:
                yield packet

    def _ends_early(self, reached: float) -> bool:
        """Whether the header promises more than the packets gave, which was up to `reached` seconds."""
        stream = self.stream
        if self._format == "matroska":
            return self._path is not None and is_short_matroska(self._path)
        if self._format == "mov":
            declared = ((stream.start_time or 0) + (stream.duration or 0)) * self._tick
        elif self._format == "avi":
            declared = stream.frames * self._tick
        elif self._format in ("asf", "flv"):
            declared = declared_seconds(self._container, stream)
        else:
            return False
        return reached < declared - max(2.5 / float(stream.average_rate or 10), 0.1)
