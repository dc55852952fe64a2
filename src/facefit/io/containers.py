"""Video files and streams, through FFmpeg: opening them safely, and decoding them to their true end."""

from collections.abc import Iterator
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from facefit.errors import FacefitError
from facefit.io.pixels import check_size

# Only formats that hold their own data. A playlist, under any name, would open other files and addresses.
_FILE_OPTIONS = {
    "protocol_whitelist": "file",
    "format_whitelist": "mov,matroska,avi,asf,flv,mpegts,mpeg,mpegvideo,ogg,mxf,dv,rm,nut,ivf,"
    "h264,hevc,m4v,mjpeg,jpeg_pipe,gif,yuv4mpegpipe",
}
_STREAM_OPTIONS = {"protocol_whitelist": "http,https,tcp,udp,tls,crypto,rtp,srtp,rtmp,rtmps,srt,httpproxy"}
_STREAM_PATIENCE = 15.0  # Seconds.
_BREAKS_OFF = "the video breaks off"
_DAMAGED = "damaged frames were passed over; the video ends"


def open_container(source: Path | str) -> InputContainer:
    """Open a file, given as a `Path`, or a stream's address."""
    try:
        if isinstance(source, str):
            return av.open(
                source, container_options=_STREAM_OPTIONS, timeout=_STREAM_PATIENCE, metadata_errors="replace"
            )
        return av.open(f"file:{source}", container_options=_FILE_OPTIONS, metadata_errors="replace")
    except av.ExitError as error:
        raise FacefitError(f"no answer in {_STREAM_PATIENCE:.0f} seconds") from error
    except (av.InvalidDataError, av.EOFError, av.ArgumentError) as error:
        raise FacefitError("not a video that facefit reads, or one that is damaged or cut short") from error
    except av.FFmpegError as error:
        raise FacefitError(error.strerror) from error


def video_stream(container: InputContainer) -> VideoStream:
    """The first stream of moving pictures. Cover art is not one."""
    for stream in container.streams.video:
        if not stream.disposition & av.stream.Disposition.attached_pic:
            if stream.codec_context is None:
                raise FacefitError("the video's codec is not one that facefit reads")
            check_size(stream.width, stream.height)
            return stream
    raise FacefitError("it holds no video")


def usual_interval(stream: VideoStream) -> float:
    """Seconds from one frame to the next."""
    return 1 / float(stream.guessed_rate or stream.average_rate or 30)


def declared_length(path: Path) -> tuple[int, float]:
    """A file's frames and seconds by its header; 0 for what it does not say, or if it cannot be opened."""
    try:
        with open_container(path) as container:
            stream = video_stream(container)
            seconds = float((stream.duration or 0) * (stream.time_base or 0))
            seconds = seconds or (container.duration or 0) / av.time_base
            return stream.frames or round(seconds / usual_interval(stream)), seconds
    except FacefitError:
        return 0, 0.0


class Decoder:
    """Iterates over a stream's frames, each with its time on the container's clock, which always rises.

    Damage does not stop it. Afterwards, `fault` says what was wrong, if anything was.
    """

    def __init__(self, container: InputContainer, stream: VideoStream) -> None:
        self.container, self.stream = container, stream
        self.fault: str | None = None
        self._format = container.format.name.split(",")[0]
        self._tick = float(stream.time_base or 0)

    def __iter__(self) -> Iterator[tuple[av.VideoFrame, float]]:
        interval = usual_interval(self.stream)
        last, offset = None, 0.0
        for frame in self._frames():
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

    def _frames(self) -> Iterator[av.VideoFrame]:
        last, begun, patched = None, False, None
        for last in self._packets():
            for frame in self._decode(last, begun):
                begun, patched = True, frame.pts if frame.is_corrupt else patched
                yield frame
        cut = self.fault == _BREAKS_OFF
        for frame in self._decode(None, begun):
            # After a break, a frame that was sent ahead of its turn may have lost the ones before it.
            if cut and last and last.dts is not None and (self._stamp(frame) or last.dts + 1) > last.dts:
                return
            patched = frame.pts if frame.is_corrupt else patched
            yield frame
        if last and patched is not None and patched == last.pts:
            self.fault = _BREAKS_OFF

    def _decode(self, packet: av.Packet | None, begun: bool) -> list[av.VideoFrame]:
        try:
            return self.stream.decode(packet)
        except av.FFmpegError:
            if begun:  # A recording of a broadcast starts with packets that nothing can decode.
                self.fault = self.fault or _DAMAGED
            return []

    def _packets(self) -> Iterator[av.Packet]:
        """The video's packets, without a last one that is incomplete."""
        declared, streams = self._declared_end()
        reached, doubtful = 0.0, None
        try:
            for packet in self.container.demux(streams):
                if not packet.size:
                    continue
                stamp = packet.pts or packet.dts or 0
                reached = max(reached, (stamp + (packet.duration or 0)) * float(packet.time_base))
                if packet.stream_index != self.stream.index:
                    continue
                if doubtful is not None:
                    yield doubtful
                doubtful = packet if packet.is_corrupt else None
                if doubtful is None:
                    yield packet
        except av.FFmpegError:
            self.fault = _BREAKS_OFF
        slack = max(2.5 / float(self.stream.average_rate or 10), 0.1)
        if doubtful is not None or reached < declared - slack:
            self.fault = _BREAKS_OFF

    def _declared_end(self) -> tuple[float, list[av.stream.Stream]]:
        """When the header says that the file ends, in seconds, and the streams that this speaks of."""
        stream = self.stream
        if self._format == "mov":
            return ((stream.start_time or 0) + (stream.duration or 0)) * self._tick, [stream]
        if self._format == "avi":
            return stream.frames * self._tick, [stream]
        if self._format in ("matroska", "flv", "asf"):
            whole = (stream.duration or 0) * self._tick or (self.container.duration or 0) / av.time_base
            return whole, list(self.container.streams)
        return 0.0, [stream]
