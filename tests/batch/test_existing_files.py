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
        assert errors[-1].endswith("--overwrite replaces it; this run's rows are in all.partial.csv")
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
    assert (facefit(f"{line} --overwrite").code, set(files("out"))) == (
        0,
        left | {"a_2.pts", ".facefit-written"},
    )


def test_only_the_picked_frames_lose_their_pts_files(facefit, save, face, files):
    for number in (1, 2):
        save(f"talk/{number}.png")
    assert facefit(line := "track talk -o out --format pts").code == 0
    for number in (1, 2):
        save(f"talk/{number}.png", np.zeros_like(face))
    assert facefit(f"{line} --start 0.02 --overwrite").code == 0
    assert set(files("out/talk/annot")) == {"000001.pts", ".facefit-written"}


@pytest.mark.parametrize(
    ("options", "second", "own"),
    [("--crops out", "a_face1.png", "a_face2019.png"), ("-o out --format pts", "a.png_2.pts", "a.png_9.pts")],
)
@pytest.mark.parametrize("is_edited", [False, True])
def test_only_what_facefit_wrote_is_removed(facefit, save, face, files, options, second, own, is_edited):
    save("a.png", np.hstack([face, face]))
    facefit(line := f"align a.png {options}")
    Path("out", own).write_bytes(Path("out", second).read_bytes())
    if is_edited:
        Path("out", second).write_bytes(b"corrected")
    save("a.png")
    code, _, (note,) = facefit(f"{line} --overwrite")
    assert (code, own in files("out"), second in files("out")) == (0, True, is_edited)
    assert note.endswith("it stays, as it may be your own")


def test_an_output_that_windows_holds_open_is_refused_at_the_start(facefit, save, monkeypatch):
    def refuse(path, target):
        error = PermissionError(13, "The process cannot access the file")
        error.winerror = 32
        raise error

    save("a.jpg")
    Path("a.csv").write_text("open in a spreadsheet")
    monkeypatch.setattr(Path, "rename", refuse)
    monkeypatch.setattr("facefit.batch.jobs.as_picture", pytest.fail)
    message = "facefit: a.csv: it is open in another program; close it, and run this again"
    assert facefit("align a.jpg -o a.csv") == (1, b"", [message])


@pytest.mark.parametrize("options", ["--crops out", "--draw out", "-o out", "-o out --format pts"])
def test_the_longest_names_get_their_outputs(facefit, save, face, files, options):
    for last in "ab":
        save(f"in/{'é' * 125}{last}.png", np.hstack([face, face]))
    assert facefit(f"align in {options}")[::2] == (0, [])
    n_each = 2 if "crops" in options or "pts" in options else 1
    assert len(set(files("out")) - {".facefit-written"}) == 2 * n_each


def test_a_file_that_cannot_take_its_place_costs_nothing_else(facefit, save, files):
    save("in/a.jpg"), save("in/b.jpg")
    Path("out/a_face0.png").mkdir(parents=True)
    code, _, errors = facefit("align in --crops out -o all.csv")
    assert (code, errors[-1]) == (1, "facefit: out/a_face0.png: Is a directory")
    assert Path("all.csv").read_bytes() == facefit("align in").out and "b_face0.png" in files("out")


def test_a_videos_table_that_cannot_take_its_place_goes_beside_it(facefit, talk):
    Path("out/talk.csv").mkdir(parents=True)
    assert facefit("track talk.mp4 -o out").code == 1
    assert len(Path("out/talk.partial.csv").read_bytes().splitlines()) == 31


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
