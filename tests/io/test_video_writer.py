import re
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from facefit import FacefitError
from facefit.io.video.reader import read_frames
from facefit.io.video.writer import VideoWriter


@pytest.fixture(scope="module")
def rgb(astronaut):
    return cv2.GaussianBlur(astronaut[200:296, 100:228], None, 1.5)


def rewrite(source, path, **picks):
    with VideoWriter(path, source) as writer:
        for frame in read_frames(source, **picks):
            writer.write(frame)
    return list(read_frames(path))


def showing(frame, rgb):
    return replace(frame.without_pixels(), rgb=lambda: rgb)


def sound_of(path):
    """When the sound starts and ends, from the first frame, and its pitch."""
    origin = next(read_frames(path)).origin
    with av.open(path) as container:
        blocks = list(container.decode(audio=0))
    wave = np.concatenate([block.to_ndarray()[0] for block in blocks])
    pitch = np.abs(np.fft.rfft(wave)).argmax() * blocks[0].sample_rate / len(wave)
    start = blocks[0].time - origin
    return start, start + len(wave) / blocks[0].sample_rate, pitch


@pytest.mark.parametrize("ending", ["mp4", "MOV", "mkv", "webm"])
def test_timing_and_colours_are_the_sources(tmp_path, make_clip, rgb, ending):
    times = [0, 0.02, 0.1, 0.11, 0.9, 1.0, 2.5]
    source = make_clip(tmp_path / "vfr.mp4", [rgb] * len(times), times=times)
    frames = rewrite(source, tmp_path / f"drawn.{ending}")
    assert [frame.time for frame in frames] == pytest.approx(times, abs=1e-3)
    assert np.abs(frames[0].rgb().astype(int) - rgb).mean() < 4


@pytest.mark.parametrize(
    ("source", "sound", "ending"),
    [
        ("mp4", "aac", "mp4"),
        ("ts", "aac", "mp4"),
        ("mov", "pcm_s16le", "mp4"),
        ("mp4", "aac", "webm"),
        ("mkv", "libopus", "webm"),
        ("avi", "mp3", "mkv"),
    ],
)
@pytest.mark.parametrize(("picks", "seconds"), [({}, 2), ({"start": 0.5, "end": 1.5}, 1)])
def test_sound_is_carried_over(tmp_path, make_clip, rgb, source, sound, ending, picks, seconds):
    clip = make_clip(tmp_path / f"talk.{source}", [rgb[:32, :32]] * 60, sound=sound)
    assert len(rewrite(clip, tmp_path / f"drawn.{ending}", **picks)) == 30 * seconds
    start, end, pitch = sound_of(tmp_path / f"drawn.{ending}")
    assert (start, end) == pytest.approx((0, seconds), abs=0.08)
    assert pitch == pytest.approx(440, abs=3)


@pytest.mark.parametrize("source", ["mp4", "mkv"])
def test_sound_is_found_late_in_a_file(tmp_path, make_clip, rgb, source):
    clip = make_clip(
        tmp_path / f"talk.{source}", [rgb[:32, :32]] * 50, rate=10, sound="aac", options={"g": "5"}
    )
    rewrite(clip, tmp_path / "drawn.mp4", start=3.5, end=4.5)
    assert sound_of(tmp_path / "drawn.mp4")[:2] == pytest.approx((0, 1), abs=0.08)


@pytest.mark.parametrize("ending", ["mp4", "webm"])
@pytest.mark.parametrize("start", [0, 1.25])
def test_each_part_of_a_joined_file_keeps_its_sound_in_step(tmp_path, make_clip, rgb, ending, start):
    whole = make_clip(tmp_path / "whole.ts", [rgb[:32, :32]] * 30, sound="aac")
    with av.open(whole) as old, av.open(short := tmp_path / "short.ts", "w") as new:
        streams = [new.add_stream_from_template(stream) for stream in old.streams]
        for packet in old.demux():
            seconds = ((packet.pts or 0) - old.streams.video[0].start_time) * packet.time_base
            if packet.size and (packet.stream.type == "video" or seconds < 0.5):
                packet.stream = streams[packet.stream_index]
                new.mux(packet)
    (tmp_path / "joined.ts").write_bytes(b"".join(p.read_bytes() for p in (whole, short, whole, short)))
    rewrite(tmp_path / "joined.ts", tmp_path / f"drawn.{ending}", start=start)
    with av.open(tmp_path / f"drawn.{ending}") as drawn:  # Packets, as a decoder may close the gaps.
        times = np.array([float(p.pts * p.time_base) for p in drawn.demux(audio=0) if p.size]) + start
    (gap,) = np.flatnonzero(np.diff(times) > 0.1)
    assert times[[0, gap, gap + 1, -1]] == pytest.approx([start, 1.5, 2, 3.5], abs=0.08)


def test_sound_that_steps_back_alone_carries_on(tmp_path, make_clip, rgb):
    whole = make_clip(tmp_path / "whole.ts", [rgb[:32, :32]] * 60, sound="aac")
    data = bytearray(whole.read_bytes())
    starts = [match.start() for match in re.finditer(b"\0\0\1\xc0", data)]  # Of the sound's PES packets.
    data[starts[3] + 9 : starts[3] + 14] = data[starts[0] + 9 : starts[0] + 14]  # Their timestamps.
    whole.write_bytes(data)
    rewrite(whole, tmp_path / "drawn.mkv")
    with av.open(tmp_path / "drawn.mkv") as drawn:
        assert list(drawn.decode(audio=0))[-1].time == pytest.approx(2, abs=0.08)


@pytest.mark.parametrize("name", ["lighting.wmv", "stage_cuts.mp4", "cut_to_no_face.mov"])
def test_real_sound_keeps_its_place(tmp_path, data, name):
    source = data / "clips" / name
    with VideoWriter(tmp_path / "drawn.webm", source) as writer:
        for frame in read_frames(source):
            writer.write(showing(frame, frame.rgb()[:16, :16]))
    start, end, _ = sound_of(source)
    expected = max(start, 0), min(end, frame.time)
    assert sound_of(tmp_path / "drawn.webm")[:2] == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize("colour_space", [1, 2, 6], ids=["BT.709", "unspecified", "BT.601"])
@pytest.mark.parametrize("degrees", [0, 90])
def test_usual_video_keeps_its_colours_without_being_converted(
    tmp_path, make_clip, rgb, colour_space, degrees
):
    def prepare(stream):
        stream.codec_context.colorspace = colour_space
        stream.set_display_rotation(degrees)

    (frame,) = read_frames(source := make_clip(tmp_path / "a.mp4", [rgb], prepare=prepare))
    with VideoWriter(tmp_path / "drawn.mp4", source, crf=1) as writer:
        writer.write(replace(frame, rgb=pytest.fail))
        writer.write(showing(replace(frame, time=1), frame.rgb()))
    for written in read_frames(tmp_path / "drawn.mp4"):
        assert np.abs(written.rgb().astype(int) - frame.rgb()).mean() < 1.5


def test_odd_and_changing_sizes(tmp_path, rgb):
    (tmp_path / "frames").mkdir()
    Image.fromarray(rgb[:95, :127]).save(tmp_path / "frames" / "1.png")
    Image.fromarray(rgb[:48, :32]).save(tmp_path / "frames" / "2.png")
    odd, narrow = (frame.rgb().astype(int) for frame in rewrite(tmp_path / "frames", tmp_path / "drawn.mp4"))
    assert np.abs(odd[:95, :127] - rgb[:95, :127]).mean() < 4
    assert np.abs(narrow[:, 32:96] - cv2.resize(rgb[:48, :32], (64, 96))).mean() < 6
    assert narrow[:, :24].mean() < 4


def test_a_failure_leaves_the_old_file(tmp_path, make_clip, rgb):
    source = make_clip(tmp_path / "talk.mp4", [rgb] * 3)
    (tmp_path / "drawn.mp4").write_text("old")
    with pytest.raises(KeyboardInterrupt), VideoWriter(tmp_path / "drawn.mp4", source) as writer:
        writer.write(next(read_frames(source)))
        raise KeyboardInterrupt
    assert sorted(path.name for path in tmp_path.iterdir()) == ["drawn.mp4", "talk.mp4"]
    assert (tmp_path / "drawn.mp4").read_text() == "old"


def test_an_unknown_ending_is_refused_at_once(tmp_path):
    with pytest.raises(FacefitError, match=r"must end in \.mp4"):
        VideoWriter(tmp_path / "drawn.gif", "talk.mp4")


def test_a_picture_too_wide_for_the_codec_leaves_no_file(tmp_path, make_clip, rgb):
    source = make_clip(tmp_path / "talk.mp4", [rgb])
    with (
        VideoWriter(tmp_path / "drawn.mp4", source) as writer,
        pytest.raises(FacefitError, match="be written"),
    ):
        writer.write(showing(next(read_frames(source)), np.zeros((2, 20_000, 3), np.uint8)))
    assert [path.name for path in tmp_path.iterdir()] == ["talk.mp4"]


def test_repeated_timestamps_do_not_slow_the_drawing(tmp_path, make_clip, rgb):
    times = np.arange(50) / 25
    whole = make_clip(tmp_path / "whole.mkv", [rgb[:32, :32]] * 50, rate=25, options={"bf": "0"})
    with av.open(whole) as old, av.open(tmp_path / "repeats.mkv", "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for index, packet in zip(range(50), old.demux(), strict=False):
            packet.pts = packet.dts = packet.pts - packet.duration * (index % 10 == 5)
            packet.stream = stream
            new.mux(packet)
    frames = rewrite(tmp_path / "repeats.mkv", tmp_path / "drawn.mp4")
    assert [frame.time for frame in frames] == pytest.approx(times, abs=1e-3)
