import io
import signal
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from facefit import track
from facefit.io.labels import read_labels
from facefit.io.video.reader import read_frames


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("", {}),
        ("--start 0.2 --end 0.9 --every 4", {"start": 0.2, "end": 0.9, "every": np.int64(4)}),
        ("--particles 1 --no-smooth --no-adapt", {"particles": 1, "smooth": False, "adapt": False}),
    ],
)
def test_every_picked_frame_has_the_row_that_python_gives(facefit, talk, line, options):
    rows = pd.read_csv(io.BytesIO(facefit(f"track talk.mp4 {line}").out))
    frames = list(track(talk, **options))
    assert list(rows.frame) == [frame.number for frame in frames]
    assert list(rows.success) == list(rows.frame < 25)
    np.testing.assert_allclose(rows.timestamp, (rows.frame - 1) / 30, atol=1e-6)
    xs = np.concatenate([frame.faces.points[..., 0] for frame in frames])
    np.testing.assert_allclose(rows.filter(regex="^x_").dropna(), xs, atol=1e-3)


def test_a_drawn_video_has_every_frame_and_the_sound(facefit, talk, files):
    assert facefit("track talk.mp4 -o talk.csv --draw drawn.mp4") == (0, b"", [])
    assert set(files(".")) == {"talk.mp4", "talk.csv", "drawn.mp4"}
    pairs = zip(read_frames("drawn.mp4"), read_frames(talk), strict=True)
    marked = [np.abs(drawn.rgb().astype(int) - plain.rgb()).max() > 100 for drawn, plain in pairs]
    assert marked == [True] * 24 + [False] * 6
    with av.open("drawn.mp4") as drawn:
        assert len(drawn.streams.audio) == 1


@pytest.mark.parametrize("inputs", ["cut.mp4", "cut.mp4 talk.mp4"])
def test_a_video_that_breaks_off_keeps_its_rows_and_says_so(facefit, talk, inputs):
    Path("cut.mp4").write_bytes(talk.read_bytes()[: talk.stat().st_size // 2])
    code, _, (error,) = facefit(f"track {inputs} -o all.csv --draw drawn")
    rows = pd.read_csv("all.csv")
    kept = rows[rows.source == "cut.mp4"]
    assert code == 1
    assert "cut.mp4" in error and f"after frame {len(kept)}" in error
    assert 4 < len(kept) == len(list(read_frames("drawn/cut.mp4"))) < 30
    assert len(rows) - len(kept) == 30 * ("talk" in inputs)


def test_a_drawing_with_nowhere_to_go_does_not_cost_the_table(facefit, talk):
    code, _, (error,) = facefit("track talk.mp4 -o talk.csv --draw talk.mp4/drawn.mp4")
    assert (code, len(pd.read_csv("talk.csv"))) == (1, 30)
    assert "talk.mp4/drawn.mp4" in error


@pytest.mark.parametrize("line", ["track wide --draw drawn.mp4", "align wide --draw drawn.webp"])
def test_a_picture_too_wide_to_draw_keeps_its_rows(start, save, files, line):
    save("wide/1.png", np.zeros((16, 17_000, 3), np.uint8))
    command = start(f"facefit {line} -o wide.csv")
    (error,) = command.communicate()[1].splitlines()
    assert (command.returncode, len(pd.read_csv("wide.csv"))) == (1, 1)
    assert error.startswith(b"facefit: drawn.")
    assert set(files(".")) == {"wide/1.png", "wide.csv"}


@pytest.mark.parametrize("output", ["out/all.csv", "out/all.json", ". --format pts"])
def test_results_read_back_as_labels(facefit, talk, output):
    assert facefit(f"track talk.mp4 -o {output}").code == 0
    labels = read_labels([Path(output.split()[0])])
    assert [(label.source.name, label.frame) for label in labels] == [("talk.mp4", n) for n in range(1, 25)]
    expected = np.concatenate([frame.faces.points for frame in track(talk)])
    np.testing.assert_allclose([label.points for label in labels], expected, atol=1e-3)


def test_videos_and_frames_give_the_same_on_any_number_of_cores(facefit, talk, save, face, files):
    for number in (1, 2, 10):
        save(f"frames.d/{number}.png", np.roll(face, number, axis=1))
    for jobs in (1, 2):
        assert facefit(f"track . -o out{jobs} --jobs {jobs}").code == 0
    assert files("out1") == files("out2")
    assert set(files("out1")) == {"talk.csv", "frames.d.csv"}
    assert pd.read_csv("out1/frames.d.csv").x_30.is_monotonic_increasing


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("missing.mp4", "missing.mp4: No such file"),
        ("ftp://me:secret@127.0.0.1/secret", "facefit: ftp://127.0.0.1: a stream's address must"),
        ("001", "001: No such file"),
        ("1.png", "give the folder of frames"),
        ("talk.mp4 --draw talk.mp4", "one of the inputs"),
        ("talk.mp4 --draw out.avi", "a drawing must end in"),
        ("talk.mp4 --start 0.01 --end 0.02", "no frame between"),
        ("talk.mp4 --every 0", "every must be"),
        ("talk.mp4 -o out.pts", "give a folder"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(facefit, talk, files, line, message):
    before = files(".")
    code, out, (error,) = facefit(f"track {line}")
    assert (code, out, files(".")) == (1, b"", before)
    assert message in error


def test_animated_gifs_in_a_folder_are_videos_and_still_ones_are_frames(facefit, save, face):
    frames = [Image.fromarray(np.roll(face, number, axis=1)) for number in range(3)]
    save("in/stills/1.gif")
    save("in/stills/2.gif")
    for name in ("in/a.gif", "in/b.gif"):
        frames[0].save(name, save_all=True, append_images=frames[1:], duration=40)
    sources = pd.read_csv(io.BytesIO(facefit("track in --jobs 1").out)).source
    assert list(sources) == ["in/a.gif"] * 3 + ["in/b.gif"] * 3 + ["in/stills"] * 2


def test_a_missing_camera_is_one_line(start):
    (error,) = start("facefit track 999").communicate()[1].splitlines()
    assert b"camera 999: there is no such camera" in error


def test_ctrl_c_ends_a_camera_and_keeps_its_rows(facefit, face, monkeypatch):
    class Camera:
        n_read = 0

        def __init__(self, number):
            self.isOpened, self.release = lambda: True, lambda: None

        def read(self):
            self.n_read += 1
            if self.n_read == 5:
                signal.raise_signal(signal.SIGINT)
            return True, np.ascontiguousarray(face[..., ::-1])

    monkeypatch.setattr("facefit.batch.jobs._BLOCK_FRAMES", 1)
    monkeypatch.setattr("cv2.VideoCapture", Camera)
    assert facefit("track 0 -o me.csv") == (0, b"", [])
    rows = pd.read_csv("me.csv")
    assert rows[["frame", "success", "source"]].values.tolist() == [[n, 1, "camera 0"] for n in range(1, 6)]

    assert facefit("track 0 -o out").code == 0
    code, _, (error,) = facefit("track 0 -o out")
    assert (code, error) == (1, "facefit: out/live.csv: it exists; choose another place, or give --overwrite")
