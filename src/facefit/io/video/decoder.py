"""Decoding a video to its true end, with a time for each frame."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import av
from av.container import InputContainer

from facefit.io.video.containers import (
    declared_seconds,
    format_name,
    is_short_matroska,
    usual_interval,
    video_stream,
)

_BREAKS_OFF = "the video breaks off"
_DAMAGED = "damaged frames were passed over; the video ends"


class Decoder:
    """Decodes the video of a container. Damage does not stop it: afterwards, `fault` says what was wrong.

    path: the container's file, or None for a stream.
    ahead: decode in threads, some frames ahead. A stream never is, because that would delay it.
    """

    def __init__(self, container: InputContainer, path: Path | None, ahead: bool) -> None:
        self.stream = video_stream(container)
        self.fault: str | None = None
        self._container, self._path, self._format = container, path, format_name(container)
        self._tick = float(self.stream.time_base or 0)
        self.stream.thread_type = "AUTO" if ahead and path else "NONE"

    def frames(self, n_skipped: int = 0) -> Iterator[tuple[av.VideoFrame, float]]:
        """Each frame after `n_skipped` packets, and its time on the container's clock, which always rises."""
        interval = usual_interval(self.stream)
        last, offset = None, 0.0
        for frame in self._decode_all(islice(self._packets(), n_skipped, None)):
            stamp = self._stamp(frame)
            if stamp is None:
                last = 0.0 if last is None else last + interval
            else:
                if last is not None and stamp * self._tick + offset <= last:  # Joined files start over.
                    offset = last + interval - stamp * self._tick
                last = stamp * self._tick + offset
            yield frame, last

    def _stamp(self, frame: av.VideoFrame) -> int | None:
        # These two formats store only the order of decoding, and FFmpeg's guess at the rest is shuffled.
        return frame.dts if self._format in ("avi", "asf") else frame.pts

    def _decode_all(self, packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
        last, begun, patched = None, False, None
        for last in packets:
            for frame in self._decode(last, begun):
                begun, patched = True, frame.pts if frame.is_corrupt else patched
                yield frame
        held = self._decode(None, begun)
        if last is not None:
            # A format that declares no length shows a break only by a last frame that had to be patched up.
            if last.pts is not None and last.pts in (patched, *(f.pts for f in held if f.is_corrupt)):
                self.fault = _BREAKS_OFF
            # After a break, a frame that was sent ahead of its turn may have lost the ones before it.
            if self.fault == _BREAKS_OFF and last.dts is not None:
                held = [f for f in held if (stamp := self._stamp(f)) is not None and stamp <= last.dts]
        yield from held

    def _decode(self, packet: av.Packet | None, begun: bool) -> list[av.VideoFrame]:
        try:
            return self.stream.decode(packet)
        except av.FFmpegError:
            if begun:  # A recording of a broadcast starts with packets that nothing can decode.
                self.fault = self.fault or _DAMAGED
            return []

    def _packets(self) -> Iterator[av.Packet]:
        """The video's packets, without a last one that is incomplete."""
        # These two formats declare only the length of the whole file, which may be its sound's.
        streams = list(self._container.streams) if self._format in ("asf", "flv") else [self.stream]
        reached, doubtful = 0.0, None
        try:
            for packet in self._container.demux(streams):
                if not packet.size:
                    continue
                ticks = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                reached = max(reached, ticks * float(packet.time_base))
                if packet.stream_index != self.stream.index:
                    continue
                if doubtful is not None:
                    yield doubtful
                doubtful = packet if packet.is_corrupt else None
                if doubtful is None:
                    yield packet
        except av.FFmpegError:
            self.fault = _BREAKS_OFF
        if doubtful is not None or self._ends_early(reached):
            self.fault = _BREAKS_OFF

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
