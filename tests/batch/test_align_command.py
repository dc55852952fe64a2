import io
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

from facefit import __version__, align, load_model
from facefit.io.images.files import read_rgb
from facefit.io.labels import read_labels

BOXES = "source,x0,y0,x1,y1\na.jpg,52,50,148,148\na.jpg,0,0,25,25\n"


def table(csv):
    return pd.read_csv(io.BytesIO(csv) if isinstance(csv, bytes) else csv)


def points(rows):
    return np.stack([rows.filter(regex=f"^{axis}_") for axis in "xy"], axis=-1)


def test_the_example_gives_landmarks_and_a_picture(facefit, astronaut, files):
    assert facefit("align --example -o astronaut.csv --draw drawn") == (0, b"", [])
    assert set(files(".")) == {"astronaut.csv", "drawn/astronaut.jpg"}
    (nose,) = points(table("astronaut.csv"))[:, 30]
    assert np.abs(nose - (224, 127)).max() < 6
    change = np.abs(read_rgb("drawn/astronaut.jpg").astype(int) - astronaut).max(axis=2) > 60
    assert change[70:190, 165:285].sum() == change.sum() > 200


def test_rows_are_the_python_results(facefit, save, face):
    save("two.png", np.hstack([face, face[:, ::-1]]))
    save("none.png", np.full_like(face, 90))
    rows, faces = table(facefit("align two.png none.png --focal 900").out), align("two.png", focal=900)
    assert rows[["source", "success"]].values.tolist() == [["two.png", 1], ["two.png", 1], ["none.png", 0]]
    np.testing.assert_allclose(points(rows[:2]), faces.points, atol=1e-3)
    np.testing.assert_allclose(rows[:2].filter(like="pose_"), faces.pose, atol=1e-3)
    np.testing.assert_allclose(rows[:2].filter(like="_opening"), faces.openings, atol=1e-3)
    assert rows.iloc[2].drop(["source", "success"]).isna().all()


def test_every_box_gets_its_fit_and_only_boxes_do(facefit, save):
    save("set/a.jpg")
    save("set/b.jpg")
    Path("set/boxes.csv").write_text(BOXES)
    rows = table(facefit("align set --boxes set/boxes.csv").out)
    assert list(rows.source + rows.success.astype(str)) == ["set/a.jpg1", "set/a.jpg0", "set/b.jpg0"]
    assert list(rows.x_0.notna()) == [True, True, False]


@pytest.mark.parametrize(
    "output", ["out/all.csv", "out/all.json", "out", "out --format coco", ". --format pts"]
)
def test_results_read_back_as_labels(facefit, save, face, output):
    names = ["=1+1.jpg", "a, ü; 猫.jpg", "a.jpg", "a.png", "a_2.jpg"]
    for name in names:
        save(name, np.hstack([face, face[:, ::-1]]))
    assert facefit(f"align . -o {output}").code == 0
    labels = read_labels([Path(output.split()[0])])
    for name in names:
        found = [label.points for label in labels if label.source.resolve() == Path(name).resolve()]
        found, expected = (sorted(faces, key=np.sum) for faces in (found, align(name).points))
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_bad_files_are_reported_and_the_rest_go_on(facefit, save):
    save("set/a.jpg")
    save("set/z.JPG")
    Path("set/cut.jpg").write_bytes(Path("set/a.jpg").read_bytes()[:3000])
    Path("set/empty\n[red].png").touch()
    Path("set/notes.txt").touch()
    code, _, errors = facefit("align missing.jpg set -o all.parquet")
    assert code == 1
    assert [line.split(": ")[1] for line in errors] == [
        "missing.jpg",
        "set/cut.jpg",
        "set/empty\\n[red].png",
        "finished, with 3 problems",
    ]
    assert list(pd.read_parquet("all.parquet").source) == ["set/a.jpg", "set/z.JPG"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("missing.jpg -o old.csv", "missing.jpg: No such file"),
        ("boxes.csv -o old.csv", "boxes.csv: not a photo"),
        ("rtsp://me:secret@127.0.0.1/secret", "facefit: rtsp://127.0.0.1: align reads files"),
        ("talk.MOV", "use facefit track"),
        ("a.jpg --boxes empty", "a table must be a file"),
        ("empty", "empty: the folder holds no photos"),
        ("a.jpg --model nope", "nope: no such model file"),
        ("a.jpg --boxes nope.csv", "nope.csv: No such file"),
        (". --min-face 2", "min_face must be at least"),
        ("a.jpg -o out.xlsx", "out.xlsx: an output must end in .csv"),
        ("a.jpg -o out.csv --format coco", "its ending means csv"),
        ("a.jpg -o old.csv/out.csv", "old.csv/out.csv: Not a directory"),
        (". -o out.pts", "give a folder"),
        (". --draw out.jpg", "give a folder"),
        ("a.jpg --draw out.gif", "a drawing must end in"),
        ("a.jpg --draw .", "a.jpg: this is one of the inputs"),
        ("a.jpg -o a.jpg --format csv", "a.jpg: this is one of the inputs"),
        ("a.jpg --boxes boxes.csv -o link.csv", "link.csv: this is one of the inputs"),
        ("a.jpg --model m.facefit -o m.facefit --format csv", "m.facefit: this is one of the inputs"),
        (". --draw day", "day/a.jpg: this is one of the inputs"),
        ("a.jpg -o . --format pts", "a.pts: it exists and differs"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(facefit, save, files, line, message):
    save("a.jpg")
    save("day/a.jpg")
    Path("empty").mkdir()
    for name in ("old.csv", "a.pts", "boxes.csv"):
        Path(name).write_text(BOXES)
    Path("link.csv").symlink_to("boxes.csv")
    load_model("default").save("m.facefit")
    before = files(".")
    code, out, (error,) = facefit(f"align {line}")
    assert (code, out) == (1, b"")
    assert message in error
    assert files(".") == before


def test_inputs_of_one_name_get_their_own_outputs(facefit, save, files):
    for name in ("x/a.jpg", "y/a.jpg", "y/day/b.gif"):
        save(name)
    assert facefit("align x y -o out --draw out").code == 0
    assert set(files("out")) == {"x_a.csv", "y_a.csv", "day/b.csv", "x_a.jpg", "y_a.jpg", "day/b.jpg"}
    assert table("out/day/b.csv").source[0] == "../../y/day/b.gif"


def test_drawings_inside_an_input_folder_do_not_become_inputs(facefit, save):
    save("a.jpg")
    first = facefit("align . --draw drawn")
    assert first.code == 0
    assert facefit("align . --draw drawn") == first


def test_a_device_is_written_to(facefit, save):
    save("a.jpg")
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert facefit("align a.jpg -o pipe").code == 0
        assert reader.read() == facefit("align a.jpg").out


@pytest.mark.parametrize(
    ("options", "advice"),
    [("align a.jpg", "--boxes"), ("track .", "Tracker.update"), ("align a.jpg --boxes b.csv", None)],
)
def test_a_model_that_learned_from_boxes_asks_for_them(facefit, save, face, options, advice):
    save("a.jpg", np.full_like(face, 90))
    Path("b.csv").write_text(BOXES)
    model = load_model("default")
    replace(model, info={**model.info, "boxes": "labels"}).save("m.facefit")
    code, _, errors = facefit(f"{options} --model m.facefit")
    assert (code, [advice in line for line in errors]) == (0, [True] * bool(advice))


def too_much_for_opencv(*_):
    cv2.resize(np.zeros((1, 1, 4)), (2**28, 2**28), interpolation=cv2.INTER_NEAREST)


@pytest.mark.parametrize("allocate", [lambda *_: np.empty(2**60, np.uint8), too_much_for_opencv])
@pytest.mark.parametrize(("place", "name"), [("as_picture", "a.jpg: "), ("Job.checked", "")])
def test_a_lack_of_memory_is_called_that(facefit, save, monkeypatch, allocate, place, name):
    save("a.jpg")
    monkeypatch.setattr(f"facefit.batch.jobs.{place}", allocate)
    assert facefit("align a.jpg") == (1, b"", [f"facefit: {name}there is not enough memory"])


def test_version_and_usage(facefit):
    assert facefit("--version") == (0, f"facefit {__version__}\n".encode(), [])
    assert facefit("align").code == facefit("align", "").code == facefit("align --example -o", "").code == 2


def test_a_closed_pipe_ends_the_command_quietly(start, photos):
    process = start("facefit align photos", stdout=subprocess.PIPE)
    assert process.stdout.read(7) == b"face_id"
    process.stdout.close()
    assert process.stderr.read() == b""


@pytest.mark.parametrize(("format", "needed"), [("csv", set()), ("parquet", {"pyarrow"})])
def test_one_photo_waits_for_no_heavy_library(format, needed):
    command = [sys.executable, "-X", "importtime", "-m", "facefit", "align", "--example"]
    log = subprocess.run([*command, "--format", format], capture_output=True, check=True).stderr.decode()
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "onnxruntime" in imported
    heavy = {"numba", "av", "pyarrow", "pandas", "rich.console", "multiprocessing", "scipy", "pydantic"}
    assert imported & heavy == needed
