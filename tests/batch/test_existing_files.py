from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("align p -o p/", "p/a.csv"),
        ("align p -o p/ --format coco", "p/a.json"),
        ("align p -o p/ --format pts", "p/a.pts"),
        ("align p -o all.csv --draw originals", "originals/a.jpg"),
        ("track talk.mp4 -o out", "out/talk.csv"),
        ("track talk.mp4 -o out --format pts", "out/talk/annot/000007.pts"),
        ("track talk.mp4 -o talk.csv --draw originals", "originals/talk.mp4"),
    ],
)
def test_a_file_with_a_derived_name_is_kept_unless_overwrite_is_given(facefit, save, talk, files, line, path):
    save("p/a.jpg")
    assert facefit(line).code == facefit(line).code == 0
    results = files(".")
    Path(path).write_bytes(b"mine")
    code, _, errors = facefit(line)
    assert (code, files(".")) == (1, results | {path: b"mine"})
    assert errors[-1] == f"facefit: {path}: it exists and differs, so it is kept; --overwrite replaces it"
    assert (facefit(f"{line} --overwrite"), files(".")) == ((0, b"", []), results)


def test_a_kept_drawing_costs_no_rows(facefit, save):
    for name in ("p/a.jpg", "p/b.jpg", "originals/a.jpg"):
        save(name)
    assert facefit("align p --draw originals")[:2] == (1, facefit("align p").out)
    assert Path("originals/b.jpg").exists()


def test_a_file_that_is_named_is_replaced(facefit, save):
    save("a.jpg")
    for name in ("a.csv", "b.jpg"):
        Path(name).write_bytes(b"old")
    assert facefit("align a.jpg -o a.csv --draw b.jpg") == (0, b"", [])
    assert b"old" not in (Path("a.csv").read_bytes(), Path("b.jpg").read_bytes())


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_bytes(b"?")], ids=["gone", "damaged"])
@pytest.mark.parametrize(("command", "inputs"), [("align", "a.jpg b.jpg"), ("track", "talk.mp4 b.mp4")])
def test_a_joined_table_loses_no_rows_to_inputs_that_fail(facefit, save, talk, files, command, inputs, spoil):
    save("a.jpg")
    good, bad = map(Path, inputs.split())
    bad.write_bytes(good.read_bytes())
    rest = facefit(f"{command} {good}").out
    facefit(line := f"{command} {inputs} -o all.csv --jobs 1")
    spoil(bad)
    before = files(".")
    for _ in range(2):
        code, _, errors = facefit(line)
        assert (code, files(".")) == (1, before | {"all.partial.csv": rest})
        assert errors[-1].endswith("--overwrite replaces it; the other inputs' rows are in all.partial.csv")
    assert (facefit(f"{line} --overwrite").code, Path("all.csv").read_bytes()) == (1, rest)
    spoil(good)
    assert (facefit(f"{line} --overwrite").code, Path("all.csv").read_bytes()) == (1, rest)


@pytest.mark.parametrize("output", ["out --format pts", "out/a.pts"])
@pytest.mark.parametrize(("rows", "left"), [("a.jpg,52,50,148,148\n", {"a.pts"}), ("a.jpg,,,,\n", set())])
def test_pts_files_of_faces_that_are_gone_do_not_pass_for_current(facefit, save, files, output, rows, left):
    save("a.jpg")
    line, header = f"align a.jpg --boxes boxes.csv -o {output}", "source,x0,y0,x1,y1\n"
    Path("boxes.csv").write_text(header + "a.jpg,52,50,148,148\n" * 3)
    facefit(line)
    Path("out/a.jpg_2.pts").rename("out/a_2.pts")  # Now another photo's, and a gap in the numbers.
    before = files("out")
    Path("boxes.csv").write_text(header + rows)
    code, _, (error,) = facefit(line)
    assert (code, files("out")) == (1, before)
    assert ".pts: it is for a face that this run did not find" in error
    assert (facefit(f"{line} --overwrite").code, set(files("out"))) == (0, left | {"a_2.pts"})


def test_only_the_picked_frames_lose_their_pts_files(facefit, talk, files):
    Path("talk/annot").mkdir(parents=True)
    for name in ("000001_2", "000023_2", "000030"):
        Path(f"talk/annot/{name}.pts").touch()
    assert facefit("track talk.mp4 -o . --format pts --start 0.72 --overwrite").code == 0
    assert set(files("talk/annot")) == {"000001_2.pts", "000023.pts", "000024.pts"}


def test_a_recording_is_saved_even_if_its_name_was_taken_meanwhile(facefit, face, monkeypatch, files):
    class Camera:
        def __init__(self, number):
            self.isOpened, self.release = lambda: True, lambda: None

        def read(self):
            Path("out/live.csv").write_bytes(b"another camera's")
            return True, np.ascontiguousarray(face[..., ::-1])

    monkeypatch.setattr("cv2.VideoCapture", Camera)
    assert facefit("track 0 --end 0.01 -o out").errors == [
        "facefit: the rows so far are in out/live.partial.csv"
    ]
    assert files("out")["live.csv"] == b"another camera's"
    assert b"camera 0" in files("out")["live.partial.csv"]
