"""The crops of videos."""

import math
import shutil
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facefit as library
from facefit.batch.clips import ClipWriter
from facefit.batch.crops import Timing
from facefit.io.video import sound
from facefit.io.video.reader import VideoFrame, read_frames
from facefit.picture import Picture
from facefit.results.crops import Cropper


@pytest.fixture(scope="module")
def one(face):
    return library.align(face)


def write_clips(stem, one, frames, timing, source=0):
    """frames: each with its faces' ids. Gives each clip's description by its file's name."""
    paths, clips = [], []
    with ClipWriter(stem, Cropper(one.scheme, one.mean, size=32), source, timing, paths, clips) as writer:
        for frame, ids in frames:
            faces = one[[0] * len(ids)]
            faces.ids[:] = ids
            writer.write(frame, faces)
            assert sum(clip.encoder.is_started for clip in writer._open.values()) <= 4
    return {path.name: clip for path, clip in zip(paths, clips, strict=True)}


def numbered(number, time, interval):
    """A frame whose brightness is its number."""
    rgb = np.full((200, 200, 3), 5 * number, np.uint8)
    return VideoFrame(number, time, Picture(rgb), rgb.copy, interval=interval)


def numbers_shown(path):
    return [round(frame.rgb().mean() / 5) for frame in read_frames(path)]


def test_a_clip_is_still_and_is_listed(facefit, talk, files):
    shutil.copy(talk, "copy.mp4")
    line = "track talk.mp4 copy.mp4 -o a.csv --template mouth --min-seconds 0.8"
    assert facefit(f"{line} --crops out -j 2") == facefit(f"{line} --crops alone -j 1") == (0, b"", [])
    assert files("out") == files("alone")
    assert set(files("out")) == {"talk_face0.mp4", "copy_face0.mp4", "clips.csv", ".facefit-written"}
    frames = np.array([frame.rgb() for frame in read_frames("out/talk_face0.mp4")], int)
    first = next(library.track(talk))
    assert len(frames) == 20 and np.abs(frames - first.faces.crops(first.rgb(), template="mouth")).mean() < 6

    rows, (_, listed) = (
        pd.read_csv("a.csv").dropna(subset="x_0"),
        pd.read_csv("out/clips.csv").itertuples(False),
    )
    assert listed[:2] == ("talk_face0.mp4", "../talk.mp4")
    assert listed[2:10] == pytest.approx((0, 0, 1, 24, 0, 23 / 30, 20, 25), abs=1e-6)
    size = np.sqrt((rows.box_x1 - rows.box_x0) * (rows.box_y1 - rows.box_y0)).mean()
    expected = size, math.degrees(rows.view_Ry.abs().max()), rows.confidence.min(), 0
    assert listed[10:] == pytest.approx(expected, abs=0.01)


def test_a_scrap_is_left_out_by_default(facefit, talk):
    assert facefit("track talk.mp4 -o a.csv --crops out") == (0, b"", [])
    assert not list(Path("out").glob("*.mp4"))


def test_ranges_of_one_video_share_a_folder_and_its_list(facefit, talk):
    line = "track talk.mp4 --crops out --min-seconds 0 --crop-fps 10 --overwrite"
    for picks in ("--end 0.4", "--start 0.4", "--start 0.2 --end 0.4", "--end 0.4"):
        assert facefit(f"{line} {picks}")[::2] == (0, [])
    assert pd.read_csv("out/clips.csv")[["file", "first_frame", "n_frames"]].values.tolist() == [
        ["talk_0-0.4s_face0.mp4", 1, 4],
        ["talk_0.2-0.4s_face0.mp4", 7, 2],
        ["talk_from0.4s_face0.mp4", 13, 4],
    ]
    assert facefit(f"{line} --end 0.4 --min-seconds 1").code == 0
    assert list(pd.read_csv("out/clips.csv").first_frame) == [7, 13]


def test_a_list_that_was_saved_again_goes_on_but_one_with_other_columns_is_kept(facefit, talk):
    line, path = "track talk.mp4 --crops out --min-seconds 0 --end", Path("out/clips.csv")
    facefit(f"{line} 0.1")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().strip().replace(b"\n", b"\r\n"))
    facefit(f"{line} 0.2")
    assert list(pd.read_csv(path).last_frame) == [3, 6]
    pd.read_csv(path).assign(word="hello").to_csv(path, index=False)
    code, _, (error,) = facefit(f"{line} 0.3")
    assert code == 1 and "other columns" in error and "word" in pd.read_csv(path)


@pytest.mark.parametrize(
    ("options", "code"),
    [("--crop-fps 25", 2), ("--crops out --crop-fps nan", 2), ("--crops out -o out/clips.csv", 1)],
)
def test_bad_plans_are_refused(facefit, talk, files, options, code):
    assert facefit(f"track talk.mp4 {options}").code == code and set(files(".")) == {"talk.mp4"}


def test_a_stopped_run_keeps_finished_clips_and_does_not_redo_them(facefit, talk, files, monkeypatch):
    shutil.copy(talk, "copy.mp4")
    write, sources = ClipWriter.write, []

    def fail_once(self, frame, faces):
        sources.extend([self._source.name] * (frame.number == 3))
        if len(sources) == 2 and frame.number == 3:
            raise OSError(28, "No space left on device")
        write(self, frame, faces)

    monkeypatch.setattr(ClipWriter, "write", fail_once)
    line = "track talk.mp4 copy.mp4 -j 1 -o a.csv --crops out --min-seconds 0"
    assert facefit(line).code == 1 and list(Path("out").glob("*.mp4")) == [Path("out/talk_face0.mp4")]
    assert facefit(line).code == 0 and sources == ["talk.mp4", "copy.mp4", "copy.mp4"]
    assert files("out")["talk_face0.mp4"] == files("out")["copy_face0.mp4"]
    assert list(pd.read_csv("out/clips.csv").file) == ["copy_face0.mp4", "talk_face0.mp4"]


@given(
    steps=st.lists(st.floats(0.01, 0.12), min_size=1, max_size=20),
    rate=st.sampled_from([Fraction(25), Fraction(24000, 1001), Fraction(60)]),
)
def test_each_frame_shows_the_nearest_of_the_source_at_a_constant_rate(tmp_path_factory, one, steps, rate):
    times, stem = np.cumsum(steps), tmp_path_factory.mktemp("clips") / "a"
    frames = [(numbered(number, time, 1 / 30), [0]) for number, time in enumerate(times, 1)]
    (clip,) = write_clips(stem, one, frames, Timing(float(rate))).values()
    shown = np.array(numbers_shown(path := f"{stem}_face0.mp4"))
    assert len(shown) == clip.n_frames == pytest.approx((np.ptp(times) + 1 / 30) * rate, abs=0.51)
    distances = np.abs(times[0] + np.arange(len(shown))[:, None] / float(rate) - times)
    assert distances[np.arange(len(shown)), shown - 1] == pytest.approx(distances.min(axis=1), abs=1e-5)
    with av.open(path) as video:
        assert [frame.pts * frame.time_base * rate for frame in video.decode()] == list(range(len(shown)))


def test_a_short_miss_is_bridged_a_longer_one_ends_the_clip_and_scraps_take_no_name(one):
    seen = "xxx...xx....x....xxxx"
    frames = [(numbered(i + 1, i / 25, 1 / 25), [0] * (mark == "x")) for i, mark in enumerate(seen)]
    clips = write_clips(Path("a"), one, frames, Timing(min_seconds=0.16))
    assert {name: numbers_shown(name) for name in clips} == {
        "a_face0.mp4": [1, 2, 3, 3, 3, 7, 7, 8],
        "a_face0-2.mp4": [18, 19, 20, 21],
    }
    assert {path.name for path in Path().iterdir()} == set(clips)


def test_every_nth_frame_gives_a_lower_rate_and_a_frozen_video_ends_a_clip(one):
    frames = [(numbered(i, time, 1 / 25), [0]) for i, time in enumerate([0, 0.4, 0.8, 9], 1)]
    clips = write_clips(Path("a"), one, frames, Timing(every=10))
    assert [(clip.fps, clip.n_frames) for clip in clips.values()] == [(2.5, 3), (2.5, 1)]


def test_a_hidden_mouth_is_counted(one):
    hidden = replace(one, visibility=one.visibility * (np.arange(68) < 48))
    clips = write_clips(Path("a"), hidden, [(numbered(1, 0, 1), [0])], Timing())
    assert clips["a_face0.mp4"].mouth_hidden == 1


def test_a_crowd_waits_on_the_disk(one):
    frames = [(numbered(i + 1, i / 25, 1 / 25), range(9)) for i in range(3)]
    clips = write_clips(Path("a"), one, frames, Timing())
    assert {path.name: numbers_shown(path) for path in Path().iterdir()} == {
        name: [1, 2, 3] for name in clips
    }
    assert len(clips) == 9


def test_a_change_of_size_does_not_zoom_the_crops(one, face):
    large = cv2.resize(face, None, fx=2, fy=2)
    with ClipWriter(Path("a"), Cropper(one.scheme, one.mean), 0, Timing(), [], []) as writer:
        writer.write(VideoFrame(1, 0, Picture(face), face.copy), one)
        writer.write(VideoFrame(2, 1 / 30, Picture(large), large.copy), one.scaled(2))
    before, after = (frame.rgb().astype(int) for frame in read_frames("a_face0.mp4"))
    assert np.abs(after - before).mean() < 5


def write_beeps(path, seconds, codec, sound_codec):
    """A video of 25 frames a second that flashes, and beeps, at each odd second."""
    # With many tiny frames to a packet, FFmpeg would misjudge a program stream's times.
    noise = np.random.default_rng(0).integers(0, 120, (2, 64, 64, 3), np.uint8)
    options = {"g": "10", "preset": "ultrafast"} if codec == "libx264" else {"g": "1", "b": "1M"}
    late = {"output_ts_offset": str(2**33 // 90_000 - 20)} if "wraps" in path else {}
    with av.open(path, "w", container_options=late) as container:
        video = container.add_stream(codec, 25, width=64, height=64, pix_fmt="yuv420p", options=options)
        audio = container.add_stream(sound_codec, 48000, layout="mono")
        for index in range(25 * seconds):
            is_on = index % 50 == 25
            picture = av.VideoFrame.from_ndarray(noise[index % 2] + np.uint8(120 * is_on), "rgb24")
            wave = np.sin(np.arange(1920, dtype=np.float32) / 4)[None] * is_on / 2
            tone = av.AudioFrame.from_ndarray(wave, "fltp", "mono")
            picture.pts, tone.pts, tone.sample_rate = index, 1920 * index, 48000
            container.mux(video.encode(picture) + audio.encode(tone))
        container.mux(video.encode() + audio.encode())
    return Path(path).read_bytes()


@pytest.mark.parametrize(
    ("name", "codec", "sound_codec", "n_parts"),
    [
        ("a.ts", "libx264", "aac", 1),
        ("a.ts", "libx264", "aac", 3),
        ("wraps.ts", "libx264", "aac", 1),
        ("a.mpg", "mpeg2video", "mp2", 1),
        ("a.mp4", "libx264", "aac", 1),
        ("a.mkv", "libx264", "libopus", 1),
        ("a.avi", "mpeg4", "pcm_s16le", 1),
        ("a.flv", "libx264", "aac", 1),
    ],
)
def test_late_clips_are_in_step_and_read_only_their_own_sound(
    one, monkeypatch, name, codec, sound_codec, n_parts
):
    Path(name).write_bytes(write_beeps(name, 48 // n_parts, codec, sound_codec) * n_parts)
    timed_packets, seconds_read = sound._timed_packets, []

    def counting(packets):
        for packet in timed_packets(packets):
            seconds_read.append(packet.duration * packet.time_base)
            yield packet

    monkeypatch.setattr(sound, "_timed_packets", counting)
    frames = ((frame, [0] * (frame.number % 100 in range(13, 44))) for frame in read_frames(name))
    clips = write_clips(Path("a"), one.scaled(0.32), frames, Timing(), Path(name))
    assert len(clips) == 12
    assert sum(seconds_read) < 48 + 12 * 5  # From the start for each clip, it would be 280.
    for path in clips:
        flash = max(read_frames(path), key=lambda frame: frame.rgb().mean())
        with av.open(path) as container:
            blocks = list(container.decode(audio=0))
        wave = np.concatenate([block.to_ndarray()[0] for block in blocks])
        # A loader counts samples, and heeds no timestamps.
        assert (np.abs(wave) > 0.2).argmax() / 48000 == pytest.approx(flash.time, abs=0.03), path
        assert len(wave) / 48000 == pytest.approx(31 / 25, abs=0.05), path
