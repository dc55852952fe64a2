"""Decoded video frames as arrays, deinterlaced, stretched and turned as a player shows them."""

from fractions import Fraction
from functools import cache
from threading import Lock
from typing import Any

import av
import av.filter
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter
from av.video.stream import VideoStream

from facefit.arrays import Pixels
from facefit.io.images.pixels import Orientation, check_size
from facefit.io.video.hdr import HLG, PQ, tone_map
from facefit.io.video.planes import COLOUR_SPACES, Planes

# By FFmpeg's field orders TT, BB, TB and BT: 0 if the even rows are the earlier ones, or else 1.
_FIRST_FIELDS = {2: 0, 3: 1, 4: 0, 5: 1}


class Display:
    """Shows the frames of one stream. Rotation comes with the first frame, and holds for all."""

    def __init__(self, stream: VideoStream, first: av.VideoFrame) -> None:
        self._stretch = float(stream.sample_aspect_ratio or 1)
        self._orientation = _orientation(first)
        self._first_field = _FIRST_FIELDS.get(stream.codec_context.field_order)
        self._to_grey, self._to_rgb = VideoReformatter(), VideoReformatter()
        self._lock = Lock()

    def grey(self, frame: av.VideoFrame) -> Pixels:
        """(height, width). Most video stores this plane, and it is then neither converted nor copied."""
        bits = _luma_bits(frame.format.name)
        plane: Any = frame.planes[0]
        if bits is None or plane.line_size < 0:  # A negative size means from the bottom row up.
            return self._show(self._to_grey.reformat(frame, format="gray").to_ndarray(), frame)
        luma = _view(plane, "u1" if bits == 8 else "<u2")
        return self._show(luma if bits == 8 else cv2.convertScaleAbs(luma, alpha=2.0 ** (8 - bits)), frame)

    def rgb(self, frame: av.VideoFrame) -> Pixels:
        """(height, width, 3), in standard dynamic range. Any thread may ask."""
        with self._lock:  # Reformatting changes the frame's tags while it lasts.
            rgb: Any = self._to_rgb.reformat(frame, format="rgb24").to_ndarray()
            transfer = frame.color_trc
        return self._show(tone_map(rgb, transfer) if transfer in (PQ, HLG) else rgb, frame)

    def planes(self, frame: av.VideoFrame) -> Planes | None:
        """A copy of the frame's own planes, if an encoder can take them without any conversion."""
        with self._lock:
            colour_space = frame.colorspace
            has_usual_colour = (
                colour_space in COLOUR_SPACES
                and frame.color_range != ColorRange.JPEG
                and frame.color_trc not in (PQ, HLG)
            )
        has_usual_shape = self._stretch == 1 and frame.width % 2 == frame.height % 2 == 0
        is_top_down = frame.planes[0].line_size > 0
        if not (frame.format.name == "yuv420p" and has_usual_colour and has_usual_shape and is_top_down):
            return None
        return Planes.join([self._show(_view(plane, "u1"), frame) for plane in frame.planes], colour_space)

    def _show(self, pixels: Any, frame: av.VideoFrame) -> Pixels:
        if frame.interlaced_frame and len(pixels) >= 4:
            field = _first_field(frame) if self._first_field is None else self._first_field
            pixels = _deinterlace(pixels, field)
        height, stored = pixels.shape[:2]
        width = max(round(stored * self._stretch), 1)
        check_size(width, height)
        return self._orientation(pixels if width == stored else cv2.resize(pixels, (width, height)))


def _view(plane: Any, kind: str) -> Any:
    strides = plane.line_size, np.dtype(kind).itemsize
    return np.ndarray((plane.height, plane.width), kind, plane, 0, strides)


def _first_field(frame: av.VideoFrame) -> int:
    """For a stream that does not say, such as DV. PyAV hides the frame's own flag, but a filter reads it."""
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_buffer(None, frame.width, frame.height, frame.format, time_base=Fraction(1))
    select = graph.add("select", "eq(interlace_type,BOTTOMFIRST)")
    graph.link_nodes(source, select, graph.add("buffersink")).configure()
    graph.vpush(frame)
    try:
        graph.vpull()
    except av.BlockingIOError:
        return 0
    return 1


def _deinterlace(pixels: Pixels, field: int) -> Pixels:
    """Keep the even (0) or odd (1) rows, and interpolate the others, which show a later moment."""
    kept = pixels[field::2]
    whole = np.empty_like(pixels)
    whole[0], whole[-1], whole[field::2] = kept[0], kept[-1], kept
    whole[field + 1 : -1 : 2] = cv2.addWeighted(kept[:-1], 0.5, kept[1:], 0.5, 0)
    return whole


@cache
def _luma_bits(name: str) -> int | None:
    """The depth of a pixel format's first plane, if that holds brightness alone."""
    layout = av.VideoFormat(name)
    if name.startswith(("yuv", "nv", "gray")) and not layout.is_big_endian:
        bits = layout.components[0].bits
        return bits if bits <= 16 else None
    return None


def _orientation(frame: av.VideoFrame) -> Orientation:
    """The display matrix takes (x, y) to (ax + cy, bx + dy). It is rounded to quarter turns and mirrors."""
    matrix: Any = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)
