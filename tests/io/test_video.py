import socket
import threading
from fractions import Fraction
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from facefit import FacefitError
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


@pytest.fixture
def server(tmp_path):
    """Serves `tmp_path` on loopback, and lists the requests in `asked`."""

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            self.server.asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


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


def test_a_stream_that_is_cut_off(tmp_path, make_clip, numbered, server):
    data = make_clip(tmp_path / "live.flv", numbered).read_bytes()
    (tmp_path / "live.flv").write_bytes(data[: len(data) // 2])
    assert len(read_until_error(f"http://127.0.0.1:{server.server_port}/live.flv", "breaks off")) > 20


def test_a_stream_that_fails_keeps_its_password():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}/door"
        with pytest.raises(FacefitError, match=f"^rtsp://{place}: Connection refused$"):
            next(read_frames(f"rtsp://me:se@cret@{place}?token=secret"))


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
