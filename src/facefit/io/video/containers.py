"""Video files and streams, opened through FFmpeg, and what can be told of them without decoding."""

import errno
import sys
import time
import warnings
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from facefit.errors import FacefitError
from facefit.io.images.pixels import check_size
from facefit.io.video.timestamps import LOOKAHEAD

# Only formats that hold their own data. A playlist, under any name, would open other files and addresses.
_FILE_OPTIONS = {
    "protocol_whitelist": "file",
    "format_whitelist": "mov,matroska,avi,asf,flv,mpegts,mpeg,mpegvideo,ogg,mxf,dv,rm,nut,ivf,"
    "h264,hevc,m4v,mjpeg,jpeg_pipe,gif,yuv4mpegpipe",
}
_STREAM_PROTOCOLS = "http,https,tcp,udp,tls,crypto,rtp,srtp,rtmp,rtmps,srt,httpproxy"
_STREAM_TIMEOUT = 15.0  # Seconds.
# On Windows, FFmpeg leaves certificates to SChannel, which takes no file of them, and fails with no cause.
_UNTRUSTED = "the secure connection failed; if its certificate is self-signed, "
_TRUST_ON_WINDOWS = "add that to Windows' Trusted Root Certification Authorities"
_TRUST_ELSEWHERE = "name that in SSL_CERT_FILE"
_MATROSKA_SEGMENT = bytes.fromhex("18538067")

# Any stream may redirect to a secure one, so all get the TLS options, and PyAV warns if they go unused.
warnings.filterwarnings("ignore", "The demuxer did not use", module=__name__)


class SeekPoint(NamedTuple):
    """A way into a file: skip `n_packets` undecoded, and count frames from `time` on, after `n_frames`.

    origin: the time of the very first frame.
    """

    n_packets: int
    time: float
    n_frames: int
    origin: float


def open_container(source: Path | str, position: int = 0) -> InputContainer:
    """Open a file, given as a `Path`, from the byte at `position`; or a stream's address."""
    if isinstance(source, str):
        name, options, timeout = source, _stream_options(), _STREAM_TIMEOUT
    else:
        name, options, timeout = f"file:{source}", _FILE_OPTIONS | {"skip_initial_bytes": str(position)}, None
    began = time.monotonic()
    try:
        return av.open(name, container_options=options, timeout=timeout)
    except av.FFmpegError as error:
        if silence := silence_since(began, name):
            raise FacefitError(silence) from error
        if isinstance(error, av.InvalidDataError | av.EOFError | av.ArgumentError):
            raise FacefitError("not a video that facefit reads, or it is damaged or cut short") from error
        has_no_cause = error.errno == errno.EIO or isinstance(error, av.UnknownError)
        if has_no_cause and name.startswith(("https:", "rtsps:", "rtmps:")):
            advice = _TRUST_ON_WINDOWS if sys.platform == "win32" else _TRUST_ELSEWHERE
            raise FacefitError(_UNTRUSTED + advice) from error
        raise FacefitError(error.strerror) from error


def _stream_options() -> dict[str, str]:
    """Trust the certificates that Python does. PyAV's Linux wheels know only where Red Hat keeps them."""
    import ssl

    options = {"protocol_whitelist": _STREAM_PROTOCOLS, "tls_verify": "1"}
    trusted = ssl.get_default_verify_paths().cafile
    return options | {"ca_file": trusted} if trusted else options


def silence_since(began: float, name: str) -> str | None:
    """What to say if a stream has timed out since then. FFmpeg often reports that as bad data, or the end."""
    timed_out = not name.startswith("file:") and time.monotonic() - began >= _STREAM_TIMEOUT
    return f"the stream was silent for {_STREAM_TIMEOUT:g} seconds" if timed_out else None


def video_stream(container: InputContainer) -> VideoStream:
    """The first stream of moving pictures. Cover art is not one."""
    for stream in container.streams.video:
        if not stream.disposition & av.stream.Disposition.attached_pic:
            if stream.codec_context is None:
                raise FacefitError("the video's codec is not one that facefit reads")
            check_size(stream.codec_context.width, stream.codec_context.height)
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


def find_seek_point(path: Path, start: float) -> SeekPoint | None:
    """Count the way to `start` seconds by packets, if each is sure to be one frame with its true time."""
    with open_container(path) as container:
        stream = video_stream(container)
        if (
            format_name(container) not in ("mov", "matroska")
            or stream.codec_context.codec.canonical_name not in ("h264", "hevc", "vp9", "av1")
            or stream.codec_context.field_order > 1  # Interlaced: a packet may be half a frame.
        ):
            return None
        depth, n_beyond = stream.codec_context.reorder_depth, 0
        shown: list[float] = []
        keys: list[tuple[int, float]] = []
        with suppress(av.FFmpegError):
            for index, packet in enumerate(packet for packet in container.demux(stream) if packet.size):
                if packet.pts is None:
                    return None
                seconds = packet.pts * float(packet.time_base)
                if packet.is_keyframe:
                    keys.append((index, seconds))
                if not keys or seconds < keys[0][1]:  # Such frames may or may not decode.
                    return None
                if not packet.is_discard:
                    shown.append(seconds)
                    n_beyond += seconds >= shown[0] + start
                if n_beyond > 4 * LOOKAHEAD:
                    break
    if not shown or not _are_display_times(shown, depth):
        return None
    origin = min(shown)
    keys = [key for key in keys if key[1] - origin < start]
    if len(keys) < 3:
        return None
    # Some keyframes only begin a gradual refresh, so decoding starts at the last but one.
    (n_packets, _), (_, counted_from) = keys[-2:]
    return SeekPoint(n_packets, counted_from, sum(seconds < counted_from for seconds in shown), origin)


def _are_display_times(times: list[float], depth: int) -> bool:
    """Whether packets' times, in decoding order, fit a decoder that holds `depth` frames back.

    If it holds some and the times only rise, they are likely those of decoding, as in wrapped raw H.264.
    """
    delays = np.argsort(times) - np.arange(len(times))
    in_reach = delays.min() >= -LOOKAHEAD and delays.max() <= depth
    return bool(len(set(times)) == len(times) and in_reach and delays.any() == bool(depth))
