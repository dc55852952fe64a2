"""Video files and streams, opened through FFmpeg, and what can be told of them without decoding."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from facefit.errors import FacefitError
from facefit.io.images.pixels import check_size

# Only formats that hold their own data. A playlist, under any name, would open other files and addresses.
_FILE_OPTIONS = {
    "protocol_whitelist": "file",
    "format_whitelist": "mov,matroska,avi,asf,flv,mpegts,mpeg,mpegvideo,ogg,mxf,dv,rm,nut,ivf,"
    "h264,hevc,m4v,mjpeg,jpeg_pipe,gif,yuv4mpegpipe",
}
_STREAM_OPTIONS = {"protocol_whitelist": "http,https,tcp,udp,tls,crypto,rtp,srtp,rtmp,rtmps,srt,httpproxy"}
_STREAM_PATIENCE = 15.0  # Seconds.
_MATROSKA_SEGMENT = bytes.fromhex("18538067")


class Shortcut(NamedTuple):
    """A way to a later frame: pass over `n_packets` undecoded. `n_frames` come before that frame.

    origin: the time of the very first frame.
    """

    n_packets: int
    n_frames: int
    origin: float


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


def format_name(container: InputContainer) -> str:
    """FFmpeg's name for the family of formats: "mov" for MP4 too, and "matroska" for WebM too."""
    return container.format.name.split(",")[0]


def usual_interval(stream: VideoStream) -> float:
    """Seconds from one frame to the next. A file with no steady rate may give its clock's rate instead."""
    rates = (stream.guessed_rate, stream.average_rate)
    return 1 / float(next((rate for rate in rates if rate and rate < 1000), 30))


def declared_seconds(container: InputContainer, stream: VideoStream) -> float:
    """The video's length by the header, or else the whole file's; 0 if it gives neither."""
    return float((stream.duration or 0) * (stream.time_base or 0)) or (container.duration or 0) / av.time_base


def declared_length(path: Path) -> tuple[int, float]:
    """A file's frames and seconds by its header; 0 for what it does not say, or if it cannot be opened."""
    with suppress(FacefitError), open_container(path) as container:
        stream = video_stream(container)
        seconds = declared_seconds(container, stream)
        return stream.frames or round(seconds / usual_interval(stream)), seconds
    return 0, 0.0


def is_short_matroska(path: Path) -> bool:
    """Whether a Matroska file has fewer bytes than it declares. FFmpeg only logs that."""
    with path.open("rb") as file:
        before, _, after = file.read(256).partition(_MATROSKA_SEGMENT)
    if not after or not after[0]:
        return False
    width = 9 - after[0].bit_length()  # An EBML number has a byte for each bit up to its first 1.
    unknown = 2 ** (7 * width) - 1
    size = int.from_bytes(after[:width]) & unknown
    return size != unknown and path.stat().st_size < len(before) + len(_MATROSKA_SEGMENT) + width + size


def find_shortcut(path: Path, start: float) -> Shortcut | None:
    """Count the way to `start` seconds by packets, if each is sure to be one frame with its true time."""
    with open_container(path) as container:
        stream = video_stream(container)
        if (
            format_name(container) not in ("mov", "matroska")
            or stream.codec_context.codec.canonical_name not in ("h264", "hevc", "vp9", "av1")
            or stream.codec_context.field_order > 1  # Interlaced: a packet may be half a frame.
        ):
            return None
        shown: list[float] = []
        keys: list[tuple[int, float]] = []
        with suppress(av.FFmpegError):
            for index, packet in enumerate(packet for packet in container.demux(stream) if packet.size):
                if packet.pts is None:
                    return None
                time = float(packet.pts * packet.time_base)
                if packet.is_keyframe:
                    keys.append((index, time))
                if not keys or time < keys[0][1]:  # Such frames may or may not decode.
                    return None
                if not packet.is_discard:
                    shown.append(time)
                if shown and len(keys) > 1 and keys[-2][1] > shown[0] + start:
                    break
    if not shown or len(set(shown)) < len(shown):
        return None
    origin = min(shown)
    # Some keyframes only begin a gradual refresh, so decoding starts at the last but one.
    earlier = [index for index, time in keys if time - origin < start][-2:]
    return Shortcut(earlier[0], sum(time - origin < start for time in shown), origin)
