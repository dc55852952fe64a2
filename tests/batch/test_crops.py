import shutil
from pathlib import Path

import av
import numpy as np
import pytest

import facefit as library
from facefit.batch import crops
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import read_rgb
from facefit.io.video.reader import VideoFrame, read_frames
from facefit.picture import Picture
from facefit.results.crops import Cropper


def test_each_face_of_a_photo_gets_the_crop_that_python_gives(facefit, save, face, files):
    save("in/day/a.png", pair := np.hstack([face, face[:, ::-1]]))
    save("in/none.png", np.zeros_like(face))
    line = "align in -o a.csv --crops in/crops --template arcface --crop-size 224"
    assert facefit(line) == facefit(line) == (0, b"", [])
    assert set(files("in/crops")) == {".facefit-drawn", "day/a_face0.png", "day/a_face1.png"}
    written = [read_rgb(f"in/crops/day/a_face{number}.png") for number in range(2)]
    assert np.array_equal(written, library.align(pair).crops(pair, 224, template="arcface"))


@pytest.mark.parametrize(("name", "message"), [("a_face0.png", "differs"), ("a_face7.png", "did not find")])
def test_earlier_crops_are_kept_unless_overwritten(facefit, save, files, name, message):
    save("a.png"), save(f"out/{name}"), save("out/a_7.png")
    before, ran = files("out"), facefit("align a.png --crops out")
    assert ran.code == 1 and message in ran.errors[0] and files("out") == before
    assert facefit("align a.png --crops out --overwrite").code == 0
    assert set(files("out")) == {"a_face0.png", "a_7.png"} and read_rgb("out/a_face0.png").shape[0] == 112


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("--crops . --overwrite", 1, "one of the inputs"),
        ("--crops out --draw out", 1, "a crop may get this name"),
        ("--crops a.png", 1, "this is a file"),
        ("--crops out --crop-size 0", 1, "size must be"),
        ("--template ffhq", 2, "need a folder"),
    ],
)
def test_bad_plans_are_refused(facefit, save, files, line, code, message):
    save("a.png"), save("a_face0.png")
    before, ran = files("."), facefit(f"align a.png a_face0.png {line}")
    assert ran.code == code and message in " ".join(ran.errors) and files(".") == before


def test_a_track_gets_a_still_video_with_sound(facefit, talk, files):
    shutil.copy(talk, "copy.mp4")
    assert facefit("track talk.mp4 copy.mp4 -j 2 -o a.csv --crops out --template mouth") == (0, b"", [])
    assert set(files("out")) == {"talk_face0.mp4", "copy_face0.mp4"}
    frames = np.array([frame.rgb() for frame in read_frames("out/talk_face0.mp4")], int)
    first = next(library.track(talk))
    assert len(frames) == 24 and np.abs(frames - first.faces.crops(first.rgb(), template="mouth")).mean() < 6
    with av.open("out/talk_face0.mp4") as video:
        assert len(video.streams.audio) == 1


def test_a_stopped_run_keeps_finished_crops_and_does_not_redo_them(facefit, talk, files, monkeypatch):
    shutil.copy(talk, "copy.mp4")
    write, sources = crops.TrackVideos.write, []

    def fail_once(self, frame, faces):
        sources.extend([self._source.name] * (frame.number == 3))
        if len(sources) == 2 and frame.number == 3:
            raise OSError(28, "No space left on device")
        write(self, frame, faces)

    monkeypatch.setattr(crops.TrackVideos, "write", fail_once)
    line = "track talk.mp4 copy.mp4 --end 0.2 -j 1 -o a.csv --crops out"
    assert facefit(line).code == 1 and set(files("out")) == {"talk_face0.mp4"}
    assert facefit(line).code == 0 and sources == ["talk.mp4", "copy.mp4", "copy.mp4"]
    assert files("out")["talk_face0.mp4"] == files("out")["copy_face0.mp4"]


def test_a_crowd_waits_on_the_disk_and_a_track_that_has_ended_is_closed(face):
    one, paths = library.align(face), []
    with crops.TrackVideos(Path("a"), Cropper(one.scheme, one.mean, size=32), 0, paths) as videos:
        for time, ids in ((0, range(9)), (1, range(9)), (7, [8]), (8, [0, 8])):
            faces = one[[0] * len(ids)]
            faces.ids[:] = ids
            videos.write(VideoFrame(1, time, Picture(face), face.copy), faces)
            assert sum(bool(track.writer) for track in videos._tracks.values()) <= 4
        assert len(paths) == 8
    times = {path.name: [frame.time for frame in read_frames(path)] for path in Path().iterdir()}
    assert times == {f"a_face{i}.mp4": [0, 1] for i in range(8)} | {
        "a_face8.mp4": [0, 1, 7, 8],
        "a_face0-2.mp4": [0],
    }
    assert np.abs(next(read_frames("a_face8.mp4")).rgb() - one.crops(face, 32).astype(int)).mean() < 6


def test_a_steady_cut_goes_with_the_head_but_not_with_the_lips():
    steady = crops.SteadyCut()
    assert steady.update(Similarity(2j, 10), 0, 0) == pytest.approx((2j, 10))
    assert steady.update(Similarity(2j, 110), 100, 0.03) == pytest.approx((2j, 110))
    turn, shift = steady.update(Similarity(2.2j, 120), 100, 0.06)
    assert abs(turn - 2j) < 0.05 and abs(shift - 110) < 3
    assert steady.update(Similarity(2.2j, 120), 100, 3) == pytest.approx((2.2j, 120))
