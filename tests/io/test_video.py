import shutil
import socket
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from facefit import FacefitError
from facefit.io.video import containers
from facefit.io.video.reader import VIDEO_ENDINGS, count_frames, read_frames, source_name


@pytest.fixture(scope="module")
def rgb(astronaut):
    return cv2.GaussianBlur(astronaut[60:156, 160:284], None, 1.5)


@pytest.fixture(scope="module")
def numbered(rgb):
    """60 frames, each with its number as the brightness of a corner, and noise to give them some bytes."""
    frames = np.repeat(rgb[None] // 2, 60, axis=0)
    frames += np.random.default_rng(0).integers(0, 12, frames.shape, np.uint8)
    frames[:, :32, :32] = 4 * np.arange(1, 61)[:, None, None, None]
    return frames


def number_shown(frame):
    return round(frame.rgb()[4:28, 4:28].mean() / 4)


def assert_shows(frame, rgb):
    assert frame.rgb().shape == rgb.shape
    assert np.abs(frame.rgb().astype(int) - rgb).mean() < 5
    assert frame.picture.pixels.shape == rgb.shape[:2]
    assert frame.picture.pixels.dtype == np.uint8
    grey = rgb @ [0.299, 0.587, 0.114]
    off = [np.abs(frame.picture.pixels - luma).mean() for luma in (grey, 16 + grey * 219 / 255)]
    assert min(off) < 3


def read_until_error(path, message, **options):
    frames = []
    with pytest.raises(FacefitError, match=message):
        frames.extend(read_frames(path, **options))
    return frames


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [
        ("a, b 顔.MP4", "libx264", "yuv420p"),
        ("full range.mp4", "libx264", "yuvj420p"),
        ("ten bits.mp4", "libx264", "yuv420p10le"),
        ("sixteen bits.mkv", "ffv1", "gray16le"),
        ("100%d.webm", "libvpx", "yuv420p"),
        ("rgb.mov", "png", "rgb24"),
        ("bottom up.avi", "rawvideo", "bgr24"),
        ("packed.avi", "rawvideo", "yuyv422"),
        ("webcam.avi", "mjpeg", "yuvj422p"),
    ],
)
def test_pixel_formats(tmp_path, make_clip, rgb, name, codec, pix_fmt):
    shown = np.dstack([rgb[..., 1]] * 3) if pix_fmt.startswith("gray") else rgb
    frames = list(read_frames(make_clip(tmp_path / name, [shown] * 3, codec=codec, pix_fmt=pix_fmt)))
    assert [frame.number for frame in frames] == [1, 2, 3]
    assert_shows(frames[-1], shown)


@pytest.mark.parametrize(
    ("ending", "codec", "pix_fmt", "sound"),
    [
        ("mpg", "mpeg2video", "yuv420p", "mp2"),
        ("mxf", "mpeg2video", "yuv420p", None),
        ("wmv", "wmv2", "yuv420p", "wmav2"),
        ("ogv", "libvpx", "yuv420p", None),
        ("flv", "libx264", "yuv420p", "aac"),
        ("ismv", "libx264", "yuv420p", "aac"),
        ("y4m", "rawvideo", "yuv420p", None),
        ("mjpeg", "mjpeg", "yuvj420p", None),
        ("gif", "gif", "rgb8", None),
    ],
)
def test_other_formats_read_to_their_end(tmp_path, make_clip, numbered, ending, codec, pix_fmt, sound):
    path = make_clip(
        tmp_path / f"clip.{ending}", numbered[:20], rate=25, codec=codec, pix_fmt=pix_fmt, sound=sound
    )
    assert [frame.time for frame in read_frames(path)] == pytest.approx(np.arange(20) / 25, abs=2e-3)


def test_odd_sizes(tmp_path, make_clip, rgb):
    (frame,) = read_frames(make_clip(tmp_path / "odd.webm", [rgb[:95, :123]], codec="libvpx"))
    assert_shows(frame, rgb[:95, :123])


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_and_mirroring(tmp_path, make_clip, rgb, quarters, mirrored):
    def prepare(stream):
        stream.set_display_rotation(90 * quarters, hflip=mirrored)

    stored = np.rot90(np.fliplr(rgb) if mirrored else rgb, -quarters)
    for frame in read_frames(make_clip(tmp_path / "phone.mov", [stored] * 2, prepare=prepare)):
        assert_shows(frame, rgb)


@pytest.mark.parametrize("quarters", [0, 1])
def test_non_square_pixels(tmp_path, make_clip, rgb, quarters):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(31, 20)
        stream.set_display_rotation(90 * quarters)

    (frame,) = read_frames(make_clip(tmp_path / "wide.mp4", [cv2.resize(rgb, (80, 96))], prepare=prepare))
    assert_shows(frame, np.rot90(rgb, quarters))


@pytest.mark.parametrize("ending", ["mp4", "mkv", "ts", "flv"])
def test_variable_frame_rate(tmp_path, make_clip, rgb, ending):
    times = np.array([0.5, 0.52, 0.6, 0.61, 1.4, 1.5, 3.0])
    frames = read_frames(make_clip(tmp_path / f"vfr.{ending}", [rgb] * len(times), times=times))
    assert [frame.time for frame in frames] == pytest.approx(times - times[0])


@pytest.mark.parametrize("ending", ["avi", "h264", "ts", "flv"])
def test_reordered_frames_are_timed_in_order(tmp_path, make_clip, numbered, ending):
    frames = list(read_frames(make_clip(tmp_path / f"clip.{ending}", numbered, rate=25)))
    assert [number_shown(frame) for frame in frames] == list(range(1, 61))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(60) / 25)


def test_a_change_of_size_midway(tmp_path, make_clip, rgb):
    large = cv2.resize(rgb, None, fx=2, fy=2)
    parts = [make_clip(tmp_path / "part.ts", [pixels] * 10).read_bytes() for pixels in (rgb, large)]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    frames = list(read_frames(tmp_path / "joined.ts"))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(20) / 30)
    assert_shows(frames[9], rgb)
    assert_shows(frames[10], large)


def restamp(source, path, stamps):
    """Copy a clip's packets with other times, in frames of 1/25 s."""
    with av.open(source) as old, av.open(path, "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        packets = [packet for packet in old.demux() if packet.size]
        lead = max(index - stamp for index, stamp in enumerate(stamps))
        for index, (packet, stamp) in enumerate(zip(packets, stamps, strict=True)):
            packet.time_base, packet.pts, packet.dts = Fraction(1, 25), stamp, index - lead
            packet.stream, packet.duration = stream, 1
            new.mux(packet)
    return path


def assert_start_agrees(path, frames, starts):
    for start in starts:
        picked = [(f.number, f.time, number_shown(f)) for f in read_frames(path, start)]
        assert picked == [(f.number, f.time, number_shown(f)) for f in frames if f.time > start - 1e-6]


@pytest.mark.parametrize("ending", ["mp4", "mkv"])
@pytest.mark.parametrize("layout", ["bframes=1", "bframes=3", "bframes=8", "bframes=3:open-gop=1"])
def test_raw_h264_wrapped_with_times_in_decoding_order(tmp_path, make_clip, numbered, ending, layout):
    options = {"x264-params": f"keyint=12:scenecut=0:b-adapt=0:{layout}"}
    raw = make_clip(tmp_path / "raw.h264", numbered, rate=25, options=options)
    path = restamp(raw, tmp_path / f"wrapped.{ending}", range(60))
    frames = list(read_frames(path))
    assert [number_shown(frame) for frame in frames] == list(range(1, 61))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(60) / 25)
    assert_start_agrees(path, frames, [0.5, 1.3, 2.1])


@pytest.fixture(scope="module")
def plain_clip(tmp_path_factory, make_clip, numbered):
    path = tmp_path_factory.mktemp("plain") / "plain.mp4"
    return make_clip(path, numbered[:, :32, :32], rate=25, options={"x264-params": "keyint=6:bframes=0"})


@given(place=st.integers(9, 57), shift=st.integers(-30, 30), start=st.floats(0.01, 2.2))
@example(place=25, shift=-1, start=1.5)
def test_one_wrong_timestamp_moves_no_other_frame(plain_clip, place, shift, start):
    stamps = list(range(30, 90))
    stamps[place] += shift
    path = restamp(plain_clip, plain_clip.with_suffix(".mkv"), stamps)
    frames = list(read_frames(path))
    others = np.abs(np.arange(60) - place) > 1
    assert np.array([frame.time for frame in frames])[others] == pytest.approx(np.arange(60)[others] / 25)
    assert_start_agrees(path, frames, [start])


def test_a_start_in_a_joined_file(tmp_path, plain_clip):
    path = restamp(plain_clip, tmp_path / "joined.mkv", [*range(100, 130), *range(30)])
    frames = list(read_frames(path))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(60) / 25)
    assert_start_agrees(path, frames, [0.9, 1.9])


@pytest.mark.parametrize("layout", ["bframes=0", "bframes=3", "bframes=3:open-gop=1"])
def test_a_late_start_skips_decoding(tmp_path, make_clip, numbered, layout):
    options = {"x264-params": f"keyint=12:scenecut=0:b-adapt=0:{layout}"}
    point = containers.find_seek_point(make_clip(tmp_path / "clip.mp4", numbered, options=options), 1.3)
    assert (point.n_packets, point.n_frames) == (pytest.approx(24, abs=3), 36)


def hlg_signal(light):
    """BT.2100's inverse OOTF for 1000 cd/m², then its OETF."""
    scene = light / 1000 * np.maximum(light @ [0.2627, 0.678, 0.0593] / 1000, 1e-9)[..., None] ** (-1 / 6)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


def pq_signal(light):
    power = (light / 10_000) ** (2610 / 16384)
    return ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)


@pytest.mark.parametrize(("transfer", "signal"), [(16, pq_signal), (18, hlg_signal)], ids=["PQ", "HLG"])
def test_hdr_is_shown_in_ordinary_colours(tmp_path, rgb, transfer, signal):
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    light = 203 * (rgb / 255) ** 2.4 @ to_bt2020.T
    light[:8] = np.repeat([200, 400, 800, 1000], 31)[:, None]
    frame = av.VideoFrame.from_ndarray(np.rint(65535 * signal(light)).astype(np.uint16), "rgb48le")
    with av.open(tmp_path / "hdr.mkv", "w") as container:
        stream = container.add_stream("ffv1", 25, width=124, height=96, pix_fmt="yuv444p10le")
        coder = stream.codec_context
        coder.colorspace, coder.color_primaries, coder.color_trc, coder.color_range = 9, 9, transfer, 1
        frame = frame.reformat(format="yuv444p10le", dst_colorspace="BT2020", dst_color_range=1)
        frame.color_trc, frame.color_primaries = transfer, 9
        container.mux(stream.encode(frame) + stream.encode())
    shown = next(read_frames(tmp_path / "hdr.mkv")).rgb().astype(int)
    assert np.abs(shown - rgb)[8:].mean() < 2.5
    white, *highlights = shown[4, 15::31, 1]
    assert 225 < white < highlights[0] < highlights[1] <= highlights[2]


@pytest.mark.parametrize("first", ["tff", "bff"])
@pytest.mark.parametrize("ending", ["ts", "mp4", "mkv"])
def test_interlaced_frames_show_their_first_field(tmp_path, make_clip, rgb, ending, first):
    woven = np.where(np.arange(96)[:, None, None] % 2 == (first == "tff"), np.roll(rgb, 20, axis=1), rgb)
    options = {"x264-params": f"{first}=1"}
    clip = make_clip(tmp_path / f"clip.{ending}", [woven] * 3, pix_fmt="yuv422p", options=options)
    assert_shows(next(read_frames(clip)), rgb)


@pytest.mark.parametrize("ending", ["dv", "avi"])
def test_dv_shows_its_first_field_which_is_the_bottom_one(tmp_path, make_clip, ending):
    woven = np.tile(np.uint8([[40], [200]]), (288, 720))
    frame = next(read_frames(make_clip(tmp_path / f"tape.{ending}", [woven] * 2, rate=25, codec="dvvideo")))
    assert frame.rgb().mean() == pytest.approx(200, abs=5)


def test_a_folder_goes_on_past_bad_frames(tmp_path, numbered):
    for number in (2, 4):
        Image.fromarray(numbered[number - 1]).save(tmp_path / f"{number}.png")
        (tmp_path / f"{number - 1}.jpg").touch()
    frames = read_until_error(tmp_path, r"2 frames were passed over, from .*1\.jpg: the file is empty")
    assert [frame.number for frame in frames] == [number_shown(frame) for frame in frames] == [2, 4]


def test_tags_that_are_not_utf8(tmp_path, make_clip, rgb):
    path = make_clip(tmp_path / "old.avi", [rgb], prepare=lambda stream: stream.metadata.update(title="cafe"))
    assert b"cafe" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"cafe", "café".encode("latin-1")))
    assert_shows(next(read_frames(path)), rgb)


PICKS = [
    ({}, range(1, 61)),
    ({"every": 7}, range(1, 61, 7)),
    ({"start": 0.5, "end": 1.0}, range(16, 31)),
    ({"start": 1.1, "every": 4}, range(34, 61, 4)),
    ({"start": 1.3, "end": 99}, range(40, 61)),
    ({"end": 0.01}, [1]),
]


@pytest.fixture(scope="module", params=["mp4", "mkv", "open gop", "folder"])
def source(request, tmp_path_factory, make_clip, numbered):
    folder = tmp_path_factory.mktemp("source")
    if request.param == "folder":
        for number, pixels in enumerate(numbered, 1):
            Image.fromarray(pixels).save(folder / f"frame{number}.BMP")
        (folder / "notes.txt").touch()
        return folder
    layout = f"keyint=12:scenecut=0:b-adapt=0:open-gop={int(request.param == 'open gop')}"
    name = "clip.mkv" if request.param == "mkv" else "clip.mp4"
    return make_clip(folder / name, numbered, options={"x264-params": layout})


@pytest.mark.parametrize(("picks", "numbers"), PICKS)
def test_picking_frames(source, picks, numbers):
    frames = list(read_frames(source, **picks))
    assert [frame.number for frame in frames] == [number_shown(frame) for frame in frames] == list(numbers)
    assert [frame.time for frame in frames] == pytest.approx((np.array(numbers) - 1) / 30, abs=1e-3)
    assert count_frames(source, **picks) == pytest.approx(len(frames), abs=1)


def test_a_start_after_the_end_says_so(source):
    with pytest.raises(FacefitError, match=r"no frame from 5 s on: the last is at 1\.97 s"):
        list(read_frames(source, start=5))


@pytest.mark.parametrize("picks", [{"start": -1}, {"start": 2, "end": 1}, {"end": np.nan}, {"every": 0}])
def test_bad_picks_are_refused_at_once(picks):
    with pytest.raises(FacefitError, match="must be"):
        read_frames("clip.mp4", **picks)


@pytest.mark.parametrize(
    ("ending", "codec", "sound"),
    [
        ("mp4", "libx264", None),
        ("mp4", "libx264", "aac"),
        ("mkv", "libx264", "aac"),
        ("webm", "libvpx", None),
        ("avi", "mpeg4", None),
        ("flv", "libx264", None),
    ],
)
@pytest.mark.parametrize("where", ["inside a frame", "between frames", "inside the last frame"])
def test_a_file_that_breaks_off(tmp_path, make_clip, numbered, ending, codec, sound, where):
    path = make_clip(tmp_path / f"clip.{ending}", numbered, codec=codec, sound=sound, options={"b": "9M"})
    assert len(list(read_frames(path))) == 60
    with av.open(path) as container:
        packet = [packet for packet in container.demux(video=0) if packet.size][-1 if "last" in where else 40]
    path.write_bytes(path.read_bytes()[: packet.pos + (packet.size // 2 if "inside" in where else 0)])
    frames = read_until_error(path, rf"clip\.{ending}: the video breaks off after frame \d+, at 1\.\d\d s")
    assert len(frames) >= 36
    assert len(read_until_error(path, "breaks off", ahead=False)) == len(frames)
    assert [number_shown(frame) for frame in frames] == list(range(1, len(frames) + 1))


def test_a_format_with_no_declared_length_that_breaks_off(tmp_path, make_clip, numbered):
    path = make_clip(tmp_path / "clip.ts", numbered)
    with av.open(path) as container:
        packet = list(container.demux())[40]
    path.write_bytes(path.read_bytes()[: packet.pos + packet.size // 2])
    assert len(read_until_error(path, "the video breaks off")) >= 36


def test_a_lack_of_memory_is_not_taken_for_a_break(monkeypatch, plain_clip):
    def demux(*_):
        raise av.MemoryError(12, "Cannot allocate memory")

    monkeypatch.setattr("facefit.io.video.decoder.Decoder._demux", demux)
    with pytest.raises(MemoryError):
        next(read_frames(plain_clip))


def test_damage_midway_loses_only_those_frames(tmp_path, make_clip, numbered):
    path = make_clip(tmp_path / "clip.mov", numbered, codec="png", pix_fmt="rgb24")
    data = bytearray(path.read_bytes())
    with av.open(path) as container:
        place = list(container.demux())[20].pos
    data[place : place + 64] = bytes(64)
    path.write_bytes(data)
    frames = read_until_error(path, "damaged frames were passed over")
    shown = [number_shown(frame) for frame in frames]
    assert shown == [*range(1, 21), *range(22, 61)]
    assert [frame.time for frame in frames] == pytest.approx((np.array(shown) - 1) / 30)


@pytest.mark.parametrize("ending", ["mp4", "mkv"])
def test_a_trimmed_file_with_longer_sound_is_whole(tmp_path, make_clip, numbered, ending):
    whole = make_clip(tmp_path / "whole.mp4", numbered, sound="aac", options={"g": "30", "bf": "0"})
    with av.open(whole) as old, av.open(tmp_path / f"trimmed.{ending}", "w") as new:
        streams = [new.add_stream_from_template(stream) for stream in old.streams]
        for packet in old.demux():
            if packet.size and (packet.stream.type == "audio" or packet.pts * packet.time_base < 1):
                lead = round(Fraction(1, 3) / packet.time_base)  # An MP4 hides this much by an edit list.
                packet.pts, packet.dts = packet.pts - lead, packet.dts - lead
                packet.stream = streams[packet.stream_index]
                new.mux(packet)
    assert number_shown(list(read_frames(tmp_path / f"trimmed.{ending}"))[-1]) == 30


def test_real_clips_are_whole(data):
    clips = [path for path in (data / "clips").iterdir() if path.suffix in VIDEO_ENDINGS]
    for path in [*clips, data / "moving" / "calm_1" / "vid.avi"]:
        times = [frame.time for frame in read_frames(path)]
        assert len(times) == pytest.approx(count_frames(path), abs=1), path
        assert (np.diff(times) > 0).all(), path


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"", "not a video"),
        (b"some notes\n" * 99, "not a video"),
        (b"YUV4MPEG2 W16100 H16100 F30:1 C420jpeg\nFRAME\n", "16100 x 16100 is more than the limit"),
    ],
    ids=["missing", "empty", "text", "huge"],
)
def test_bad_files_are_named(tmp_path, content, message):
    if content is not None:
        (tmp_path / "clip.mp4").write_bytes(content)
    assert read_until_error(tmp_path / "clip.mp4", rf"clip\.mp4: {message}") == []
    assert count_frames(tmp_path / "clip.mp4") is None


@contextmanager
def serving(folder, tls=None):
    """Serves `folder` on loopback, and lists the requests in `asked`."""

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            self.server.asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.asked = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path) as server:
        yield server


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.mp4", "ffconcat version 1.0\nfile private.ts\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nprivate.ts\n#EXT-X-ENDLIST\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}/private.ts\n#EXT-X-ENDLIST\n"),
    ],
    ids=["concat", "playlist of files", "playlist of addresses"],
)
def test_a_file_opens_nothing_else(tmp_path, make_clip, rgb, server, name, text):
    make_clip(tmp_path / "private.ts", [rgb] * 5)
    (tmp_path / name).write_text(text.format(url=f"http://127.0.0.1:{server.server_port}"))
    assert read_until_error(tmp_path / name, "not a video") == []
    assert server.asked == []


def test_a_stream(tmp_path, make_clip, numbered, server):
    make_clip(tmp_path / "live.ts", numbered)
    address = f"http://127.0.0.1:{server.server_port}/live.ts"
    assert [number_shown(frame) for frame in read_frames(address, end=1)] == list(range(1, 31))
    assert count_frames(address) is None


@pytest.mark.skipif(not shutil.which("openssl") or sys.platform != "linux", reason="it needs Linux's openssl")
def test_a_secure_stream_must_be_trusted(tmp_path, monkeypatch, make_clip, rgb):
    make_clip(tmp_path / "live.ts", [rgb] * 5)
    request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost"
    subprocess.run([*request.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with serving(tmp_path, context) as server:
        address = f"https://127.0.0.1:{server.server_port}/live.ts"
        read_until_error(address, "SSL_CERT_FILE")
        assert server.asked == []
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
        assert len(list(read_frames(address))) == 5


def test_a_stream_that_is_cut_off(tmp_path, make_clip, numbered, server):
    data = make_clip(tmp_path / "live.flv", numbered).read_bytes()
    (tmp_path / "live.flv").write_bytes(data[: len(data) // 2])
    assert len(read_until_error(f"http://127.0.0.1:{server.server_port}/live.flv", "breaks off")) > 20


@pytest.mark.parametrize(("scheme", "n_frames"), [("tcp", 0), ("http", 0), ("rtsp", 0), ("tcp", 60)])
def test_a_silent_stream_is_named(tmp_path, monkeypatch, make_clip, numbered, scheme, n_frames):
    monkeypatch.setattr(containers, "_STREAM_TIMEOUT", 0.5)
    data = make_clip(tmp_path / "live.ts", numbered, rate=5).read_bytes() if n_frames else b""
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as thread:

        def answer():
            connection, _ = listener.accept()
            connection.sendall(data)
            return connection

        answered = thread.submit(answer)
        address = f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"
        frames = read_until_error(address, r"the stream was silent for 0\.5 seconds")
        answered.result().close()
    assert len(frames) == pytest.approx(n_frames, abs=4)


def test_a_stream_that_fails_keeps_its_password():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(FacefitError, match=f"^rtsp://{place}: Connection refused$"):
            next(read_frames(f"RTSP://me:se@cret@{place}/password=secret?token=secret"))
    with pytest.raises(FacefitError, match=r"^ftp://127\.0\.0\.1: a stream's address must start with"):
        read_frames("ftp://me:secret@127.0.0.1/secret.mp4")


def test_windows_is_not_told_to_set_a_variable_that_it_ignores(monkeypatch):
    def fail_as_schannel_does(*_, **__):
        raise av.UnknownError(1313558101, "Unknown error occurred")

    monkeypatch.setattr(av, "open", fail_as_schannel_does)
    monkeypatch.setattr(containers, "sys", SimpleNamespace(platform="win32"))
    read_until_error("rtsps://127.0.0.1/door", "Trusted Root Certification Authorities$")


@pytest.mark.parametrize("source", [1, "1", "/dev/video1"])
def test_a_camera(monkeypatch, rgb, source):
    calls = []

    class Camera:
        def __init__(self, index):
            calls.append(index)
            self.frames = iter([(True, rgb[..., ::-1].copy())] * 3 + [(False, None)])

        def isOpened(self):
            return True

        def read(self):
            return next(self.frames)

        def release(self):
            calls.append("released")

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    frames = read_until_error(source, "camera 1: it stopped after 3 frames")
    assert frames[0].time == 0 < frames[1].time < frames[2].time
    assert np.array_equal(frames[2].rgb(), rgb)
    assert calls == [1, "released"]
    assert source_name(source) == "camera 1"


@pytest.mark.parametrize("source", ["000", "./0", Path("0")])
def test_a_missing_folder_named_by_a_number_is_no_camera(tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    assert source_name(source) == str(Path(source))
